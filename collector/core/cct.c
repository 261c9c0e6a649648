#include "collector/core/cct.h"

#include "collector/core/call_path.h"
#include "collector/core/process.h"
#include "common/util/hash.h"

/* A context's children form a binary tree that branches on the bits of their frames' hashes. It
 * stays balanced by itself, and grows by one compare-and-swap on a link that was empty. */
uint32_t cct_add(uint32_t parent, uint64_t frame)
{
    struct arena *arena = &process.arena;
    uint32_t count, added = ROOT_CONTEXT;
    struct arena_context *contexts = arena_contexts(arena, &count);
    if (parent >= count)
        return ROOT_CONTEXT;
    _Atomic uint32_t *link = &contexts[parent].child;
    uint64_t hash = frame * HASH_MULTIPLIER;
    for (int bit = 63; bit >= 0; bit--) {
        uint32_t next = atomic_load_explicit(link, memory_order_acquire);
        if (!next && !added) {
            added = arena_add_context(arena);
            contexts = arena_contexts(arena, &count);
            if (!added || added >= count)
                break;
            contexts[added].parent = parent;
            atomic_store_explicit(&contexts[added].frame, frame, memory_order_release);
        }
        if (!next && atomic_compare_exchange_strong(link, &next, added))
            return added;
        if (next >= count && (contexts = arena_contexts(arena, &count), next >= count))
            break;
        if (atomic_load_explicit(&contexts[next].frame, memory_order_relaxed) == frame)
            return next;
        link = &contexts[next].siblings[hash >> bit & 1];
    }
    process_note_full();
    return ROOT_CONTEXT;
}

uint32_t cct_add_path(struct cct_cache *cct_cache, uint32_t parent, const struct call_path *path)
{
    if (cct_cache->parent != parent)
        cct_cache->depth = 0;
    uint32_t context = cct_cache->parent = parent;
    for (unsigned depth = 0; depth < path->depth; depth++) {
        uint64_t frame = path->frames[path->depth - 1 - depth];
        if (depth >= cct_cache->depth || cct_cache->steps[depth].frame != frame) {
            cct_cache->depth = depth;
            uint32_t child = cct_add(context, frame);
            if (!child)
                break;
            cct_cache->steps[cct_cache->depth++] = (struct cct_cache_step){frame, child};
        }
        context = cct_cache->steps[depth].context;
    }
    return context;
}
