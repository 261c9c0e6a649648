/* One metric's sum at each context. Many metrics occur at few contexts, as MPI's bytes or a GPU's
 * counters do. So the sums begin in a hash table, and move to an array once that is smaller. */
#pragma once

#include <stdbool.h>

#include "common/containers/intern.h"

/* Starts as {0}. */
struct context_sums {
    uint64_t *values;             /* by context if dense; else by number in `contexts` */
    uint32_t dense_count;         /* the length of `values` if dense; else 0 */
    struct intern_table contexts; /* uint64_t */
};

void sums_clear(struct context_sums *sums);

/* Whether so few contexts have a value that a hash table is smaller than an array. */
static inline bool sums_are_sparse(uint32_t used, uint32_t context_count)
{
    return used < context_count / 16;
}

/* Sums stop at UINT64_MAX. Whether one gets there does not depend on the order of additions. */
static inline void add_saturating(uint64_t *sum, uint64_t value)
{
    if (__builtin_add_overflow(*sum, value, sum))
        *sum = UINT64_MAX;
}

/* For sums_add. */
uint64_t *sums_insert(struct context_sums *sums, uint32_t context, uint32_t context_count);

/* `context_count` is the size of the tree, which may grow between calls. */
static inline void sums_add(struct context_sums *sums, uint32_t context, uint64_t value,
                            uint32_t context_count)
{
    add_saturating(context < sums->dense_count ? &sums->values[context]
                                               : sums_insert(sums, context, context_count),
                   value);
}

/* To iterate: for each i below sums_length, values[i] is the sum at sums_context(sums, i). They
 * are in no order, and may be 0. */
static inline uint32_t sums_length(const struct context_sums *sums)
{
    return sums->dense_count ?: sums->contexts.count;
}

static inline uint32_t sums_context(const struct context_sums *sums, uint32_t i)
{
    return sums->dense_count ? i : ((const uint64_t *)sums->contexts.keys)[i];
}
