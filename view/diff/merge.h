/* The trees of two runs as one. It goes by names, so that it holds across a rebuild.
 *
 * A function is its name, whether it was called or inlined. A loop is its function and its distance
 * from that function's first line. Lines are left out, and so is whatever else cannot be found
 * again in a binary that changed; their cost goes to what is around them. What happens inside MPI,
 * OpenMP or a system library counts as the call's own. */
#pragma once

#include "view/query/profile.h"

enum side { BEFORE, AFTER, SIDES };

/* Node 0 is the root, and a parent comes before its children. */
struct diff_node {
    uint32_t parent;
    uint32_t frame;    /* itself, or the function around a loop */
    uint32_t identity; /* the same for all nodes of one function or loop */
    enum side side;    /* the run that has `context`: the later one, if the node is in both */
    uint32_t context;
    uint64_t own[SIDES];
};

/* Returns an array of struct diff_node. `self` has a value for each context. */
GArray *merge_trees(struct profile *const profiles[SIDES], const uint64_t *const self[SIDES]);

/* Whether a context runs code that is not the program's own. */
static inline bool is_library_code(const struct profile *profile, uint32_t context)
{
    return profile->activity[context] != ACTIVITY_COMPUTATION || in_library(profile, context);
}
