/* The keys for which a sparse array has an element, and the position of each in that array. */
#pragma once

#include <stdint.h>

#define SPARSE_ABSENT UINT32_MAX

/* 32 consecutive keys. */
struct sparse_word {
    uint32_t present; /* a bit for each */
    uint32_t start;   /* the position of the first one that is present */
};

/* Either `words` or `bucket_start` is set, whichever keeps the memory proportional to `count`.
 * Words serve many keys, and are small enough to stay in the cache. Few keys are divided into
 * buckets of equal range, and a lookup searches one bucket. */
struct sparse_index {
    uint32_t *keys; /* ascending */
    uint32_t count;
    struct sparse_word *words;
    uint32_t *bucket_start; /* the position of the first key with this value of key >> shift */
    unsigned shift;
};

/* Takes `keys`, which are all below `key_limit`. */
struct sparse_index sparse_index_new(uint32_t *keys, uint32_t count, uint32_t key_limit);
void sparse_index_clear(struct sparse_index *index);

/* The key's position, or SPARSE_ABSENT. The key must be below `key_limit`. */
static inline uint32_t sparse_index_find(const struct sparse_index *index, uint32_t key)
{
    if (index->words) {
        struct sparse_word word = index->words[key / 32];
        uint32_t bit = UINT32_C(1) << key % 32;
        return word.present & bit ? word.start + __builtin_popcount(word.present & (bit - 1))
                                  : SPARSE_ABSENT;
    }
    const uint32_t *bucket = &index->bucket_start[key >> index->shift];
    for (uint32_t first = bucket[0], end = bucket[1]; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (index->keys[middle] == key)
            return middle;
        if (index->keys[middle] < key)
            first = middle + 1;
        else
            end = middle;
    }
    return SPARSE_ABSENT;
}
