/* A hash table from a struct scope_key to a number. It is asked several times for each instruction,
 * where GHashTable would allocate every key. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct scope_key {
    uint32_t owner, line;
    const void *first, *second;
};

/* Starts as {0}. */
struct key_table {
    struct key_slot *slots;
    size_t capacity, count;
};

void key_table_free(struct key_table *table);
/* UINT32_MAX if the key is not there. */
uint32_t key_table_get(const struct key_table *table, struct scope_key key);
/* Returns the value, which must not be UINT32_MAX. */
uint32_t key_table_set(struct key_table *table, struct scope_key key, uint32_t value);
