/* Finds the nearest ancestor of a context that passes a test. A tree may have any depth, so each
 * search caches its result at the contexts that it passed. All searches together take linear time.
 */
#pragma once

#include "common/database/database.h"

typedef bool ancestor_test(const void *data, uint32_t context);

/* Returns `context` itself if it passes, and the root if nothing does. `distances` is the cache: a
 * number for each context, all 0 at first, for one test only. Several threads may share it. */
// NOLINTNEXTLINE(readability-non-const-parameter): it does not see the atomic store
static inline uint32_t database_find_ancestor(const struct database *db, uint32_t *distances,
                                              uint32_t context, ancestor_test *is_wanted,
                                              const void *data)
{
    uint32_t top = context, rest = 0;
    while (top != ROOT_CONTEXT && !is_wanted(data, top) &&
           !(rest = __atomic_load_n(&distances[top], __ATOMIC_RELAXED)))
        top = db->parent[top];
    uint32_t found = top - rest;
    for (; context != top; context = db->parent[context])
        __atomic_store_n(&distances[context], context - found, __ATOMIC_RELAXED);
    return found;
}
