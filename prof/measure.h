/* The second pass: the statistics of a run of consecutive nodes, on the unified tree. Its memory
 * is that of the tree, and of one node for each thread. */
#pragma once

#include "prof/slots.h"
#include "prof/tally.h"

/* What every worker knows before the second pass. */
struct plan {
    const char *directory;
    struct survey *survey;
    const struct outline *outline;
    struct slots slots;
};

uint64_t plan_start_epoch(const struct plan *plan);

struct statistics {
    uint32_t count[2];        /* of ranks and streams, by enum spread_over */
    struct tally *tallies[2]; /* by enum spread_over, and slot */
    struct buffer cells;      /* uint64_t by rank, then row */
    struct buffer rosters;    /* the nodes' DB_NODE blocks, encoded */
};

void statistics_init(struct statistics *statistics, const struct plan *plan);
void statistics_clear(struct statistics *statistics);
#define AUTO_STATISTICS __attribute__((cleanup(statistics_clear))) struct statistics

/* Appends the statistics of the nodes that come next. `slot_of` gives the slot of each of their
 * `count` tallies; if it is NULL they are by slot. */
void statistics_join(struct statistics *statistics, const struct statistics *next,
                     const uint32_t *slot_of, uint32_t count);

/* Appends the nodes from `first` up to `end`, on threads, and writes their DB_CONTEXT_MAP blocks.
 */
bool measure_nodes(struct statistics *statistics, const struct plan *plan, uint32_t first,
                   uint32_t end, struct block_writer *maps, GError **error);
