/* Decides where statistics are kept. A slot (see database_number_slots) holds those of one metric
 * at one context. The slots of all metrics form one forest, in which a parent comes before its
 * children. The heaviest slots also get a row, which has one value for each rank. */
#pragma once

#include "common/database/database_format.h"
#include "common/util/error.h"
#include "prof/unify.h"

struct metric_slots {
    bool is_sparse;
    struct intern_table contexts; /* if sparse: those that have a slot, as uint64_t */
    uint32_t *slot_of;            /* by context, or if sparse by number in `contexts` */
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

/* `slots` starts as {0}. No total of `merged` may have overflowed. */
bool slots_init(struct slots *slots, const struct merged_cct *merged,
                const struct tree_skeleton *skeleton, struct error *error);
void slots_clear(struct slots *slots);

/* NO_SLOT if the metric has no value at or below the context. */
static inline uint32_t slots_find(const struct metric_slots *metric, uint64_t context)
{
    if (!metric->is_sparse)
        return metric->slot_of[context];
    uint32_t number = intern_find(&metric->contexts, &context, sizeof context);
    return number == INTERN_ABSENT ? NO_SLOT : metric->slot_of[number];
}
