#include "common/format/blockfile_format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/format/layout.h"
#include "common/util/atomic_file.h"
#include "common/util/error.h"
#include "common/util/system.h"

enum { WRITE_SIZE = 1 << 18 };

struct index_entry {
    uint32_t type;
    uint64_t key;
    uint64_t offset, size; /* the offset counts from the end of the file's header */
};

struct block_writer {
    struct atomic_file file;
    int error; /* the first errno */
    uint64_t written;
    struct buffer pending;
    struct buffer index; /* struct index_entry */
};

struct block_writer *block_writer_create(const char *path, uint32_t kind, struct error *error)
{
    return block_writer_create_for(&(struct readers){0}, path, kind, error);
}

struct block_writer *block_writer_create_for(const struct readers *readers, const char *path,
                                             uint32_t kind, struct error *error)
{
    struct block_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        error_set_errno(error, "cannot write %s", path);
        return NULL;
    }
    if (!atomic_file_create(&writer->file, path, 0, readers, error)) {
        block_writer_free(writer);
        return NULL;
    }
    buffer_put(&writer->pending, BLOCK_FILE_MAGIC, MAGIC_SIZE);
    buffer_put_fixed(&writer->pending, kind, 4);
    buffer_put_fixed(&writer->pending, FORMAT_VERSION, 4);
    return writer;
}

void block_writer_free(struct block_writer *writer)
{
    if (!writer)
        return;
    atomic_file_clear(&writer->file);
    buffer_free(&writer->pending);
    buffer_free(&writer->index);
    free(writer);
}

uint64_t block_writer_size(const struct block_writer *writer)
{
    return writer->written + writer->pending.size;
}

static void remember(struct block_writer *writer, bool failed, int error)
{
    if (failed && !writer->error)
        writer->error = error;
}

/* The name may have been given to another file since the last commit. */
static void reopen(struct block_writer *writer)
{
    writer->file.fd = open(writer->file.path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    remember(writer, writer->file.fd < 0, errno);
    remember(writer, lseek(writer->file.fd, 0, SEEK_END) != (off_t)writer->written, ESTALE);
}

static void flush(struct block_writer *writer)
{
    struct buffer *pending = &writer->pending;
    remember(writer, pending->failed || writer->index.failed, ENOMEM);
    if (writer->file.fd < 0 && !writer->error)
        reopen(writer);
    if (!writer->error && !system_write_all(writer->file.fd, pending->data, pending->size))
        writer->error = errno;
    writer->written += pending->size;
    pending->size = 0;
}

/* Enters the pending blocks from `start` on in the index. */
static void note_blocks(struct block_writer *writer, size_t start)
{
    struct buffer *pending = &writer->pending;
    uint64_t offset = writer->written + start - FILE_HEADER_SIZE;
    struct cursor added = cursor_over(pending->data, pending->size);
    cursor_take(&added, start);
    for (struct block block; cursor_left(&added) && block_take(&added, &block);) {
        struct index_entry entry = {block.type, block.key, offset, block.encoded_size};
        buffer_put(&writer->index, &entry, sizeof entry);
        offset += block.encoded_size;
    }
    remember(writer, added.failed, EINVAL);
    if (pending->size >= WRITE_SIZE)
        flush(writer);
}

void block_writer_put(struct block_writer *writer, uint32_t type, uint64_t key,
                      struct buffer *payload)
{
    size_t start = writer->pending.size;
    remember(writer, payload->failed, ENOMEM);
    remember(writer, payload->size > BLOCK_MAX_SIZE, EFBIG);
    block_encode(&writer->pending, type, key, payload->data, payload->size);
    payload->size = 0;
    note_blocks(writer, start);
}

void block_writer_put_encoded(struct block_writer *writer, const void *blocks, size_t size)
{
    size_t start = writer->pending.size;
    buffer_put(&writer->pending, blocks, size);
    note_blocks(writer, start);
}

/* Always closes the file. An open log would keep its file system from being unmounted, and its
 * process from dying while the server does not answer. */
static bool publish(struct block_writer *writer, struct error *error)
{
    flush(writer);
    if (!writer->error && atomic_file_publish(&writer->file, NULL))
        return true;
    writer->error = writer->error ?: errno;
    system_close(&writer->file.fd);
    writer->file.fd = -1;
    errno = writer->error;
    return error_set_errno(error, "cannot write %s", writer->file.path);
}

bool block_writer_commit(struct block_writer *writer, struct error *error)
{
    block_encode(&writer->pending, BLOCK_COMMIT, 0, NULL, 0);
    writer->file.flags |= ATOMIC_FILE_DURABLE;
    return publish(writer, error);
}

static int compare_entries(const void *left, const void *right)
{
    const struct index_entry *a = left, *b = right;
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void encode_index(struct buffer *out, struct index_entry *entries, size_t count)
{
    if (count)
        qsort(entries, count, sizeof *entries, compare_entries);
    AUTO_BUFFER types = {0};
    AUTO_BUFFER keys = {0};
    AUTO_BUFFER offsets = {0};
    AUTO_BUFFER sizes = {0};
    struct index_entry before = {0};
    for (size_t i = 0; i < count; before = entries[i++]) {
        buffer_put_varint(&types, entries[i].type - before.type);
        buffer_put_signed(&keys, (int64_t)(entries[i].key - before.key));
        buffer_put_signed(&offsets, (int64_t)(entries[i].offset - before.offset - before.size));
        buffer_put_varint(&sizes, entries[i].size);
    }
    buffer_put_varint(out, count);
    buffer_put_record(out, &types);
    buffer_put_record(out, &keys);
    buffer_put_record(out, &offsets);
    buffer_put_record(out, &sizes);
}

bool block_writer_seal(struct block_writer *writer, struct error *error)
{
    AUTO_BUFFER index = {0};
    uint64_t body_size = block_writer_size(writer) - FILE_HEADER_SIZE;
    encode_index(&index, (struct index_entry *)writer->index.data,
                 writer->index.size / sizeof(struct index_entry));
    block_writer_put(writer, BLOCK_INDEX, 0, &index);
    buffer_put_fixed(&writer->pending, body_size, 8);
    buffer_put(&writer->pending, BLOCK_SEAL_MAGIC, MAGIC_SIZE);
    return publish(writer, error);
}
