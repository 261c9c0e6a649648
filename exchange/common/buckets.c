#include "exchange/common/buckets.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/util/error.h"

enum { MAX_MEMORY = 32 << 20, MIN_PIECE = 32 << 10 };

struct piece {
    uint64_t offset, size;
};

struct buckets {
    struct output overflow;
    int read_fd;
    size_t count, piece_size;
    struct bucket {
        struct buffer pieces; /* struct piece: what is in the file */
        struct buffer rest;
    } all[];
};

struct buckets *buckets_new(size_t count, const char *directory)
{
    struct buckets *buckets = g_malloc0(sizeof *buckets + count * sizeof(struct bucket));
    output_open_in(&buckets->overflow, directory, "overflow");
    buckets->read_fd = -1;
    buckets->count = count;
    buckets->piece_size = MAX(MAX_MEMORY / MAX(count, 1), MIN_PIECE);
    return buckets;
}

static void bucket_clear(struct bucket *bucket)
{
    buffer_free(&bucket->pieces);
    buffer_free(&bucket->rest);
}

void buckets_free(struct buckets *buckets)
{
    if (buckets->read_fd >= 0)
        close(buckets->read_fd);
    unlink(buckets->overflow.path);
    output_clear(&buckets->overflow);
    for (size_t i = 0; i < buckets->count; i++)
        bucket_clear(&buckets->all[i]);
    g_free(buckets);
}

struct buffer *buckets_open(struct buckets *buckets, size_t bucket)
{
    struct bucket *own = &buckets->all[bucket];
    if (own->rest.size >= buckets->piece_size) {
        struct piece piece = {buckets->overflow.size, own->rest.size};
        buffer_put(&own->pieces, &piece, sizeof piece);
        output_put(&buckets->overflow, &own->rest);
    }
    return &own->rest;
}

bool buckets_close(struct buckets *buckets, struct error *error)
{
    if (!output_close(&buckets->overflow, error))
        return false;
    buckets->read_fd = open(buckets->overflow.path, O_RDONLY | O_CLOEXEC);
    return buckets->read_fd >= 0 ||
           error_set_errno(error, "cannot read %s", buckets->overflow.path);
}

bool buckets_read_file(int fd, uint64_t offset, size_t size, struct buffer *out)
{
    if (!buffer_reserve(out, size))
        return false;
    while (size) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(fd, out->data + out->size, size, (off_t)offset));
        if (count <= 0) {
            errno = count ? errno : EIO;
            return false;
        }
        out->size += count;
        offset += count;
        size -= count;
    }
    return true;
}

bool buckets_take(struct buckets *buckets, size_t bucket, struct buffer *out)
{
    struct bucket *own = &buckets->all[bucket];
    const struct piece *pieces = (struct piece *)own->pieces.data;
    bool whole = !own->pieces.failed && !own->rest.failed;
    out->size = 0;
    for (size_t i = 0; whole && i < own->pieces.size / sizeof *pieces; i++)
        whole = buckets_read_file(buckets->read_fd, pieces[i].offset, pieces[i].size, out);
    buffer_put(out, own->rest.data, own->rest.size);
    bucket_clear(own);
    return whole && !out->failed;
}
