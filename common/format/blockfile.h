/* The container of every binary file in a result: a versioned sequence of checksummed, compressed
 * blocks, each with a type and a key.
 *
 * A log grows by commits, and a reader sees the blocks up to the last whole one. A sealed file ends
 * with an index, so that a reader touches only the blocks that it asks for. Readers ignore types
 * that they do not know. Needs libc, zstd and xxHash only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/bytes.h"
#include "common/util/error.h"
#include "common/util/readers.h"

/* A file's kind and a block's type are four letters. */
#define FOURCC(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (c) << 16 | (uint32_t)(d) << 24)

/* A payload is at most this large, and at most this many times its size in the file. */
enum { BLOCK_MAX_SIZE = 1 << 30, BLOCK_MAX_RATIO = 256 };

/* Compresses and frames a block onto the end of `out`. Safe on several threads at once. */
void block_encode(struct buffer *out, uint32_t type, uint64_t key, const void *data, size_t size);

/* A writer remembers its first failure, and reports it from commit or seal. */
struct block_writer;

/* Writes to a temporary name beside `path`. The first commit, or the seal, renames it. */
struct block_writer *block_writer_create(const char *path, uint32_t kind, struct error *error);
struct block_writer *block_writer_create_for(const struct readers *readers, const char *path,
                                             uint32_t kind, struct error *error);
/* Empties `payload`. */
void block_writer_put(struct block_writer *writer, uint32_t type, uint64_t key,
                      struct buffer *payload);
/* Takes whole blocks, from block_encode or from another file. */
void block_writer_put_encoded(struct block_writer *writer, const void *blocks, size_t size);
bool block_writer_commit(struct block_writer *writer, struct error *error);
bool block_writer_seal(struct block_writer *writer, struct error *error);
uint64_t block_writer_size(const struct block_writer *writer);
/* Removes the file if it was never committed or sealed. */
void block_writer_free(struct block_writer *writer);

struct block {
    uint32_t type;
    uint64_t key;
    const uint8_t *encoded;
    size_t encoded_size;
};

/* A view of a file in memory, which must outlive it. Safe to read on several threads. */
struct block_file {
    char *name;           /* for messages */
    struct block *blocks; /* by type, then key, then order of writing */
    size_t block_count;
    bool sealed;
};

bool block_file_open(struct block_file *file, const void *data, size_t size, uint32_t kind,
                     const char *name, struct error *error);
void block_file_close(struct block_file *file);

/* The blocks of one type, or of one type and key. NULL if there are none. `count` may be NULL. */
const struct block *block_file_all(const struct block_file *file, uint32_t type, size_t *count);
const struct block *block_file_find(const struct block_file *file, uint32_t type, uint64_t key,
                                    size_t *count);

/* An upper bound on the bytes in all payloads of one type. Check a count that the file claims
 * against it, before allocating for that count. */
uint64_t block_file_room(const struct block_file *file, uint32_t type);

/* Checks and decompresses a block, replacing what `payload` held. */
bool block_file_read(const struct block_file *file, const struct block *block,
                     struct buffer *payload, struct error *error);
/* Fails with the message for a block that is missing, or whose payload cannot be right. */
bool block_file_invalid(const struct block_file *file, uint32_t type, uint64_t key,
                        struct error *error);
