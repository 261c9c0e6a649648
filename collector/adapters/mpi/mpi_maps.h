/* Maps of small structures, under one lock if the program's threads share MPI. */
#pragma once

#include "collector/adapters/mpi/mpi_library.h"
#include "collector/base/hash_map.h"
#include "collector/base/lock.h"

extern struct lock mpi_maps_lock;

static inline void take_lock(void)
{
    if (mpi.is_threaded)
        lock_take(&mpi_maps_lock);
}

static inline void release_lock(void)
{
    if (mpi.is_threaded)
        lock_release(&mpi_maps_lock);
}

static inline void store(struct hash_map *map, uint64_t key, const void *value, size_t size)
{
    take_lock();
    struct hash_map_entry *entry = key ? hash_map_add(map, key) : NULL;
    if (entry)
        memcpy(entry->value, value, size);
    release_lock();
}

enum fetching { KEEP, REMOVE };
static inline bool fetch(struct hash_map *map, uint64_t key, void *value, size_t size,
                         enum fetching how)
{
    take_lock();
    struct hash_map_entry *entry = hash_map_find(map, key);
    if (entry)
        memcpy(value, entry->value, size);
    if (entry && how == REMOVE)
        hash_map_remove(map, entry);
    release_lock();
    return entry;
}

#define STORE(map, key, value) store(&(map), key, &(value), sizeof(value))
#define FETCH(map, key, value, how) fetch(&(map), key, &(value), sizeof(value), how)
