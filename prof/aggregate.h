/* The second pass: the statistics of a run of consecutive nodes, on the unified tree. Its memory
 * is that of the tree, and of one node for each thread. */
#pragma once

#include "common/util/error.h"
#include "prof/slots.h"
#include "prof/statistics.h"

/* What every worker knows before the second pass. */
struct aggregate_plan {
    const char *directory;
    struct merged_cct *merged;
    const struct tree_skeleton *skeleton;
    struct slots slots;
};

uint64_t aggregate_start_epoch(const struct aggregate_plan *plan);

/* Appends the nodes from `first` up to `end`, on threads, and writes their context maps. */
bool aggregate_nodes(struct statistics *statistics, const struct aggregate_plan *plan,
                     uint32_t first, uint32_t end, struct block_writer *maps, struct error *error);
