/* Expands the merged tree's frames into functions, inlined calls, loops and lines. The result is
 * the database's tree, numbered in preorder. */
#pragma once

#include "common/database/database.h"
#include "prof/sampled.h"

/* What pass 2 needs of the tree: its shape, without names. */
struct tree_skeleton {
    uint32_t context_count;
    uint32_t *parent;
    uint8_t *mpi_part;    /* enum mpi_part */
    uint32_t *context_of; /* for each of the merged tree's frames */
};

/* Its strings belong to the merged tree and the structures. */
struct unified_cct {
    struct tree_skeleton skeleton;
    uint32_t *scope_of;
    GPtrArray *scopes; /* struct db_scope */
    GPtrArray *files;
    /* For each file, the path of a binary that names it, "" if only an adapter's frame does, and
     * NULL if only an import does. */
    GPtrArray *named_by;
    GArray *modules; /* struct db_module: those that the scopes are in */
};
void unify_clear(struct unified_cct *unified);

void unify_cct(struct unified_cct *unified, const struct merged_cct *merged,
               const struct sampled_code *sampled);

/* For each context the sum of one metric at the context itself. The caller frees it. */
uint64_t *unify_self_values(const struct tree_skeleton *skeleton, const struct merged_cct *merged,
                            uint32_t metric);
