/* A hash table that takes its memory straight from the kernel. Starts as {0}, and has no lock. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/util/hash.h"

struct hash_map_entry {
    uint64_t key; /* never 0 */
    union {
        uint64_t number;
        void *pointer;
    } value[3];
};

struct hash_map {
    struct hash_map_entry *entries;
    uint32_t capacity, count;
};

static inline uint64_t hash_map_hash(uint64_t key)
{
    key *= HASH_MULTIPLIER;
    return (key ^ key >> 32) * HASH_MULTIPLIER >> 32;
}

/* An entry may move with the next change to its map. */

static inline struct hash_map_entry *hash_map_find(const struct hash_map *map, uint64_t key)
{
    for (uint32_t at = hash_map_hash(key); map->count; at++) {
        struct hash_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key)
            break;
        if (entry->key == key)
            return entry;
    }
    return NULL;
}

/* The entry with this key, whose values are 0 if it is new. NULL without memory. Keeps errno. */
struct hash_map_entry *hash_map_add(struct hash_map *map, uint64_t key);
void hash_map_remove(struct hash_map *map, struct hash_map_entry *entry);
/* Removes every entry, and keeps the memory. */
void hash_map_clear(struct hash_map *map);
