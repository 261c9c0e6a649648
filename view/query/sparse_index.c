#include "view/query/sparse_index.h"

#include <glib.h>

struct sparse_index sparse_index_new(uint32_t *keys, uint32_t count, uint32_t key_limit)
{
    enum { MAX_BUCKETS_PER_KEY = 3 };
    unsigned shift = 0;
    while (key_limit >> shift > MAX_BUCKETS_PER_KEY * (uint64_t)count + 1)
        shift++;
    size_t buckets = (size_t)(key_limit >> shift) + 1;
    uint32_t *start = g_new0(uint32_t, buckets + 1);
    for (uint32_t i = 0; i < count; i++)
        start[(keys[i] >> shift) + 1] = i + 1;
    /* An empty bucket ends where the one before it does. */
    for (size_t bucket = 0; bucket < buckets; bucket++)
        start[bucket + 1] = MAX(start[bucket + 1], start[bucket]);
    return (struct sparse_index){keys, count, start, shift};
}

void sparse_index_clear(struct sparse_index *index)
{
    g_free(index->keys);
    g_free(index->bucket_start);
}
