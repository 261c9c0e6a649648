/* The output of pass 2 for a run of consecutive nodes. Joining that of two adjacent runs gives
 * exactly that of both together. */
#pragma once

#include "common/database/database.h"
#include "prof/running_stats.h"

/* Starts as {0}. */
struct statistics {
    uint32_t count[2];                   /* of ranks and streams, by enum spread_over */
    struct running_stats *slot_stats[2]; /* by enum spread_over, and slot */
    struct buffer cells;                 /* uint64_t by rank, then row */
    struct buffer node_blocks;           /* the nodes' DB_NODE blocks, encoded */
};

void statistics_init(struct statistics *statistics, uint32_t slot_count);
void statistics_clear(struct statistics *statistics);

/* Appends the statistics of the next nodes. `next` has `count` slots of its own, and `slot_of`
 * maps them to those of `statistics`. */
void statistics_join(struct statistics *statistics, const struct statistics *next,
                     const uint32_t *slot_of, uint32_t count);

/* The same between workers. The bytes are trusted. */
void statistics_encode(struct buffer *out, const struct statistics *statistics,
                       uint32_t slot_count);
void statistics_join_encoded(struct statistics *statistics, struct cursor next);
