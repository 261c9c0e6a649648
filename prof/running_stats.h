/* The minimum, maximum and sum of squares of a sequence of values, one for each rank or stream. All
 * are integers, so joining the statistics of consecutive parts gives exactly those of the whole. */
#pragma once

#include <stdint.h>

/* Starts as {0}. A position that was skipped has the value 0. */
struct running_stats {
    unsigned __int128 squares;
    uint64_t minimum, maximum;
    uint32_t at_minimum, at_maximum;
    uint32_t next; /* the position after the last value that was added */
};

/* Accounts for zeros at the positions from `next` up to `end`. */
static inline void running_stats_skip_to(struct running_stats *stats, uint32_t end)
{
    if (stats->next < end && stats->minimum) {
        stats->minimum = 0;
        stats->at_minimum = stats->next;
    }
}

/* `part`, which is not empty, counts its positions from `offset`, which is not before `next`. */
static inline void running_stats_join(struct running_stats *stats, const struct running_stats *part,
                                      uint32_t offset)
{
    running_stats_skip_to(stats, offset);
    if (offset == 0 || part->minimum < stats->minimum) {
        stats->minimum = part->minimum;
        stats->at_minimum = offset + part->at_minimum;
    }
    if (part->maximum > stats->maximum) {
        stats->maximum = part->maximum;
        stats->at_maximum = offset + part->at_maximum;
    }
    stats->squares += part->squares;
    stats->next = offset + part->next;
}

static inline void running_stats_add(struct running_stats *stats, uint64_t amount,
                                     uint32_t position)
{
    struct running_stats one = {.squares = (unsigned __int128)amount * amount,
                                .minimum = amount,
                                .maximum = amount,
                                .next = 1};
    running_stats_join(stats, &one, position);
}
