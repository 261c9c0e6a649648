#include "prof/sums.h"

void sums_clear(struct context_sums *sums)
{
    g_free(sums->values);
    intern_clear(&sums->contexts);
    *sums = (struct context_sums){0};
}

static uint64_t *insert_sparse(struct context_sums *sums, uint64_t context)
{
    uint32_t count = sums->contexts.count, capacity = sums->contexts.capacity;
    uint32_t number = intern_add(&sums->contexts, &context, sizeof context);
    if (sums->contexts.capacity != capacity)
        sums->values = g_renew(uint64_t, sums->values, sums->contexts.capacity);
    if (number == count)
        sums->values[number] = 0;
    return &sums->values[number];
}

static void make_dense(struct context_sums *sums, uint32_t context_count)
{
    uint64_t *values = g_new0(uint64_t, context_count);
    for (uint32_t i = 0; i < sums_length(sums); i++)
        values[sums_context(sums, i)] = sums->values[i];
    sums_clear(sums);
    sums->values = values;
}

uint64_t *sums_insert(struct context_sums *sums, uint32_t context, uint32_t context_count)
{
    if (sums->dense_count) {
        sums->values = g_renew(uint64_t, sums->values, context_count);
        memset(sums->values + sums->dense_count, 0,
               (context_count - sums->dense_count) * sizeof *sums->values);
    } else if (sums_are_sparse(sums->contexts.count, context_count)) {
        return insert_sparse(sums, context);
    } else {
        make_dense(sums, context_count);
    }
    sums->dense_count = context_count;
    return &sums->values[context];
}
