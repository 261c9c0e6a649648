#include "struct/key_table.h"

enum { FIRST_CAPACITY = 32 };

struct key_slot {
    struct scope_key key;
    uint32_t value_plus_one;
};

void key_table_free(struct key_table *table)
{
    g_free(table->slots);
}

static struct key_slot *slot_for(const struct key_table *table, struct scope_key key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = ((uint64_t)key.owner << 20 ^ key.line) * golden_ratio;
    hash = (hash ^ (uintptr_t)key.first ^ (uintptr_t)key.second << 7) * golden_ratio;
    for (size_t at = hash >> 32;; at++) {
        struct key_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->value_plus_one ||
            (slot->key.owner == key.owner && slot->key.line == key.line &&
             slot->key.first == key.first && slot->key.second == key.second))
            return slot;
    }
}

uint32_t key_table_get(const struct key_table *table, struct scope_key key)
{
    return table->count ? slot_for(table, key)->value_plus_one - 1 : UINT32_MAX;
}

static void grow(struct key_table *table)
{
    struct key_table old = *table;
    table->capacity = MAX(FIRST_CAPACITY, 4 * old.capacity);
    table->slots = g_new0(struct key_slot, table->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value_plus_one)
            *slot_for(table, old.slots[i].key) = old.slots[i];
    key_table_free(&old);
}

uint32_t key_table_set(struct key_table *table, struct scope_key key, uint32_t value)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    struct key_slot *slot = slot_for(table, key);
    table->count += !slot->value_plus_one;
    *slot = (struct key_slot){key, value + 1};
    return value;
}
