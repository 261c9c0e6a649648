/* Buckets of bytes, which overflow into a file once they fill a fixed amount of memory. */
#pragma once

#include "common/files/output.h"
#include "common/util/error.h"

struct buckets;

/* The file is made in `directory`, and removed when the buckets are freed. */
struct buckets *buckets_new(size_t count, const char *directory);
void buckets_free(struct buckets *buckets);
typedef struct buckets Buckets;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Buckets, buckets_free)

/* Returns a buffer, to add some bytes to the bucket. */
struct buffer *buckets_open(struct buckets *buckets, size_t bucket);
/* Ends the adding. */
bool buckets_close(struct buckets *buckets, struct error *error);

/* Moves all that was added to a bucket into `out`. Several threads may each take their own. */
bool buckets_take(struct buckets *buckets, size_t bucket, struct buffer *out);

/* Adds a part of a file to `out`. False with errno set. */
bool buckets_read_file(int fd, uint64_t offset, size_t size, struct buffer *out);
