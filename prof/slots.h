/* The slots of all metrics (see database_number_slots) as one forest, in which a parent comes
 * before its children, and the choice of those that get a row of ranks. */
#pragma once

#include "common/database/database_format.h"
#include "common/util/error.h"
#include "prof/unify.h"

struct metric_slots {
    uint32_t *slot_of; /* by context */
    uint32_t first_slot, slot_count, first_row, row_count;
    uint64_t row_threshold;
};

struct stat_slot {
    uint64_t sum;
    uint32_t parent, row; /* either may be NO_SLOT */
};

struct slots {
    struct metric_slots *metrics;
    struct stat_slot *slots;
    uint32_t metric_count, count, row_count;
};

/* `slots` starts as {0}. Fails if a metric's sum needs more than 64 bits. */
bool slots_init(struct slots *slots, const struct merged_cct *merged,
                const struct tree_skeleton *skeleton, struct error *error);
void slots_clear(struct slots *slots);
