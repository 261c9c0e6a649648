/* The keys for which a sparse array has an element, and the position of each in that array. */
#pragma once

#include <stdint.h>

#define SPARSE_ABSENT UINT32_MAX

/* The keys are divided into buckets of equal range, a few for each key. A lookup searches one
 * bucket, so it is nearly as quick as in a dense array, and the memory is proportional to `count`.
 */
struct sparse_index {
    uint32_t *keys; /* ascending */
    uint32_t count;
    uint32_t *bucket_start; /* the position of the first key with this value of key >> shift */
    unsigned shift;
};

/* Takes `keys`, which are all below `key_limit`. */
struct sparse_index sparse_index_new(uint32_t *keys, uint32_t count, uint32_t key_limit);
void sparse_index_clear(struct sparse_index *index);

/* The key's position, or SPARSE_ABSENT. The key must be below `key_limit`. */
static inline uint32_t sparse_index_find(const struct sparse_index *index, uint32_t key)
{
    const uint32_t *bucket = &index->bucket_start[key >> index->shift];
    if (index->shift == 0)
        return bucket[0] < bucket[1] ? bucket[0] : SPARSE_ABSENT;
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
