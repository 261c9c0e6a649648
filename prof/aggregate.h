/* The second pass: the statistics of a run of consecutive nodes, on the unified tree. Its memory
 * is that of the tree, and of one node for each thread. */
#pragma once

#include "common/util/error.h"
#include "prof/slots.h"
#include "prof/statistics.h"

/* What every worker knows before the second pass. */
struct plan {
    const char *directory;
    struct survey *survey;
    const struct outline *outline;
    struct slots slots;
};

uint64_t plan_start_epoch(const struct plan *plan);

/* Appends the nodes from `first` up to `end`, on threads, and writes their context maps. */
bool measure_nodes(struct statistics *statistics, const struct plan *plan, uint32_t first,
                   uint32_t end, struct block_writer *maps, struct error *error);
