/* The nearest context of some sort on the way up to the root. A tree may have any depth, so each
 * climb leaves its result along its way, and all of them together pass a context once. */
#pragma once

#include "common/database/database.h"

typedef bool ancestor_test(const void *data, uint32_t context);

/* `context` itself if it is a goal; the root if none is. `distances` has a number for each context,
 * is all zero at first, and serves one goal. Several threads may share it. */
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
