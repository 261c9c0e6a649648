/* A map from a struct scope_key to a number. */
#pragma once

#include "common/containers/intern.h"

struct scope_key {
    uint32_t owner, line;
    const void *first, *second; /* interned strings, or NULL */
};

/* Starts as {0}. */
struct key_table {
    struct intern_table keys;
    uint32_t *values; /* by the number of the key */
};

static inline void key_table_free(struct key_table *table)
{
    intern_clear(&table->keys);
    g_free(table->values);
}

/* UINT32_MAX if the key is not there. */
static inline uint32_t key_table_get(const struct key_table *table, struct scope_key key)
{
    uint32_t number = intern_find(&table->keys, &key, sizeof key);
    return number == INTERN_ABSENT ? UINT32_MAX : table->values[number];
}

/* Returns the value. */
static inline uint32_t key_table_set(struct key_table *table, struct scope_key key, uint32_t value)
{
    uint32_t capacity = table->keys.capacity, number = intern_add(&table->keys, &key, sizeof key);
    if (table->keys.capacity != capacity)
        table->values = g_renew(uint32_t, table->values, table->keys.capacity);
    return table->values[number] = value;
}
