#include "common/containers/intern.h"

enum { MIN_CAPACITY = 64 }; /* a power of two */

void intern_clear(struct intern_table *table)
{
    g_free(table->keys);
    g_free(table->buckets);
    *table = (struct intern_table){0};
}

void intern_grow(struct intern_table *table, size_t size)
{
    table->capacity = MAX(MIN_CAPACITY, 2 * table->capacity);
    g_free(table->buckets);
    table->buckets = g_new0(uint32_t, 2 * (size_t)table->capacity);
    table->keys = g_realloc_n(table->keys, table->capacity, size);
    uint32_t mask = 2 * table->capacity - 1;
    for (uint32_t number = 0; number < table->count; number++) {
        uint32_t at = intern_hash((const char *)table->keys + number * size, size);
        while (table->buckets[at & mask])
            at++;
        table->buckets[at & mask] = number + 1;
    }
}
