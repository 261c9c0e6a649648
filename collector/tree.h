/* Adds call paths to the tree that all threads on the node share, without locks. */
#pragma once

#include "collector/walk.h"

/* A thread's previous path. Most samples share all but their last few frames with it. */
struct trail {
    uint32_t parent;
    unsigned depth;
    struct trail_step {
        uint64_t frame;
        uint32_t context;
    } steps[DEEPEST_PATH];
};

/* The context of a path beneath another. In a full tree it is as much of the path as there is. */
uint32_t tree_add_path(struct trail *trail, uint32_t parent, const struct path *path);

/* The child of a context, which is added if need be. The root if there is no room for it. */
uint32_t tree_add(uint32_t parent, uint64_t frame);
