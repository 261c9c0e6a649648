#include "view/query/sparse_index.h"

#include <glib.h>

static struct sparse_index index_by_words(uint32_t *keys, uint32_t count, size_t word_count)
{
    struct sparse_word *words = g_new0(struct sparse_word, word_count);
    /* Backwards, so that a word's first key is the last to set its start. */
    for (uint32_t i = count; i-- > 0;) {
        words[keys[i] / 32].present |= UINT32_C(1) << keys[i] % 32;
        words[keys[i] / 32].start = i;
    }
    return (struct sparse_index){.keys = keys, .count = count, .words = words};
}

static struct sparse_index index_by_buckets(uint32_t *keys, uint32_t count, uint32_t key_limit)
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
    return (struct sparse_index){keys, count, NULL, start, shift};
}

struct sparse_index sparse_index_new(uint32_t *keys, uint32_t count, uint32_t key_limit)
{
    size_t word_count = key_limit / 32 + 1;
    return word_count <= count ? index_by_words(keys, count, word_count)
                               : index_by_buckets(keys, count, key_limit);
}

void sparse_index_clear(struct sparse_index *index)
{
    g_free(index->keys);
    g_free(index->words);
    g_free(index->bucket_start);
}
