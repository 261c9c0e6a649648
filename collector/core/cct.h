/* Adds call paths to the tree that all threads on the node share, without locks. */
#pragma once

#include "collector/core/call_path.h"

/* A thread's previous path. Most samples share all but their last few frames with it. */
struct cct_cache {
    uint32_t parent;
    unsigned depth;
    struct cct_cache_step {
        uint64_t frame;
        uint32_t context;
    } steps[MAX_PATH_DEPTH];
};

/* Returns the context at the end of `path` beneath `parent`. If the tree is full, that of the
 * longest part of the path which it has. */
uint32_t cct_add_path(struct cct_cache *cct_cache, uint32_t parent, const struct call_path *path);

/* The child of a context, which is added if need be. The root if there is no room for it. */
uint32_t cct_add(uint32_t parent, uint64_t frame);
