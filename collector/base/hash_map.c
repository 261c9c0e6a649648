#include "collector/base/hash_map.h"

#include <stdbool.h>
#include <string.h>

#include "collector/base/pages.h"

enum { FIRST_CAPACITY = 128 };

static struct hash_map_entry *place_for(const struct hash_map *map, uint64_t key)
{
    for (uint32_t at = hash_map_hash(key);; at++) {
        struct hash_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || entry->key == key)
            return entry;
    }
}

static bool grow(struct hash_map *map)
{
    struct hash_map larger = {.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY,
                              .count = map->count};
    larger.entries = profile_hpc_pages_map(larger.capacity * sizeof *larger.entries);
    if (larger.entries) {
        for (uint32_t i = 0; i < map->capacity; i++)
            if (map->entries[i].key)
                *place_for(&larger, map->entries[i].key) = map->entries[i];
        if (map->entries)
            profile_hpc_pages_unmap(map->entries, map->capacity * sizeof *map->entries);
        *map = larger;
    }
    return larger.entries;
}

struct hash_map_entry *hash_map_add(struct hash_map *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return hash_map_find(map, key);
    struct hash_map_entry *entry = place_for(map, key);
    if (!entry->key) {
        *entry = (struct hash_map_entry){.key = key};
        map->count++;
    }
    return entry;
}

/* Moves back each later entry of the run that the hole would cut off from its first place. */
void hash_map_remove(struct hash_map *map, struct hash_map_entry *entry)
{
    uint32_t mask = map->capacity - 1, hole = entry - map->entries;
    for (uint32_t at = (hole + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
        if (((at - hash_map_hash(map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].key = 0;
    map->count--;
}

void hash_map_clear(struct hash_map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}
