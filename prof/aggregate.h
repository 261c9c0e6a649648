/* Pass 2 of the reduction: reads the node files again, and computes each context's statistics over
 * ranks and streams. It holds the unified tree in memory, and one node for each thread. */
#pragma once

#include "common/util/error.h"
#include "prof/slots.h"
#include "prof/statistics.h"

/* The input of pass 2, which is the same on every worker. */
struct aggregate_plan {
    const char *directory;
    struct merged_cct *merged;
    const struct tree_skeleton *skeleton;
    struct slots slots;
};

/* When the earliest node began, in nanoseconds since the epoch. */
uint64_t aggregate_start_epoch(const struct aggregate_plan *plan);

/* Appends the statistics of the nodes from `first` up to `end`, on threads, and writes their
 * DB_CONTEXT_MAP blocks to `maps`. */
bool aggregate_nodes(struct statistics *statistics, const struct aggregate_plan *plan,
                     uint32_t first, uint32_t end, struct block_writer *maps, struct error *error);
