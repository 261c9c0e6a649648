/* Maps of small structures, under one lock if the program's threads share MPI. */
#pragma once

#include "collector/calls/map.h"
#include "collector/calls/mpi_library.h"
#include "collector/lock.h"

extern struct lock maps_lock;

static inline void take_lock(void)
{
    if (mpi.is_threaded)
        lock_take(&maps_lock);
}

static inline void release_lock(void)
{
    if (mpi.is_threaded)
        lock_release(&maps_lock);
}

static inline void store(struct map *map, uint64_t key, const void *value, size_t size)
{
    take_lock();
    struct map_entry *entry = key ? map_add(map, key) : NULL;
    if (entry)
        memcpy(entry->value, value, size);
    release_lock();
}

enum fetching { KEEP, REMOVE };
static inline bool fetch(struct map *map, uint64_t key, void *value, size_t size, enum fetching how)
{
    take_lock();
    struct map_entry *entry = map_find(map, key);
    if (entry)
        memcpy(value, entry->value, size);
    if (entry && how == REMOVE)
        map_remove(map, entry);
    release_lock();
    return entry;
}

#define STORE(map, key, value) store(&(map), key, &(value), sizeof(value))
#define FETCH(map, key, value, how) fetch(&(map), key, &(value), sizeof(value), how)
