/* Block files for code that uses GLib and OpenMP. blockfile.h has the rest of the contract. */
#pragma once

#include <glib.h>

#include "common/format/blockfile.h"
#include "common/util/error.h"

typedef struct block_writer BlockWriter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockWriter, block_writer_free)

struct block_writer *blocks_create(const char *path, uint32_t kind, const struct readers *readers,
                                   struct error *error);
/* Refuses if a mapped file has changed, as it may have gone into this one. */
bool blocks_seal(struct block_writer *writer, struct error *error);

/* A long array, which is stored as a block for each chunk of items. */
struct series {
    uint32_t type;
    uint64_t key, key_step; /* of the first block, and from each to the next */
    size_t count, chunk_size;
    void (*encode)(struct buffer *out, const void *data, size_t first, size_t end);
    const void *data;
};

/* Encodes and compresses the chunks on threads, and writes them in order. */
void blocks_put_series(struct block_writer *writer, struct series series);
