/* A hash table that takes its memory straight from the kernel. Starts as {0}, and has no lock. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key; /* never 0 */
    union {
        uint64_t number;
        void *pointer;
    } value[3];
};

struct map {
    struct map_entry *entries;
    uint32_t capacity, count;
};

static inline uint64_t map_hash(uint64_t key)
{
    key *= 0x9e3779b97f4a7c15;
    return (key ^ key >> 32) * 0x9e3779b97f4a7c15 >> 32;
}

/* An entry may move with the next change to its map. */

static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
    for (uint32_t at = map_hash(key); map->count; at++) {
        struct map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key)
            break;
        if (entry->key == key)
            return entry;
    }
    return NULL;
}

/* The entry with this key, whose values are 0 if it is new. NULL without memory. Keeps errno. */
struct map_entry *map_add(struct map *map, uint64_t key);
void map_remove(struct map *map, struct map_entry *entry);
/* Keeps the memory. */
void map_empty(struct map *map);
