/* How an amount spreads over a sequence of ranks or streams. It is kept in whole numbers, so that
 * tallies of consecutive parts join to exactly the tally of the whole. */
#pragma once

#include <stdint.h>

/* Starts as {0}. A position that was passed over counts as 0. */
struct tally {
    unsigned __int128 squares;
    uint64_t minimum, maximum;
    uint32_t at_minimum, at_maximum;
    uint32_t next; /* the position after the last one that had any */
};

/* Counts the positions from `next` up to `end`. */
static inline void tally_skip_to(struct tally *tally, uint32_t end)
{
    if (tally->next < end && tally->minimum) {
        tally->minimum = 0;
        tally->at_minimum = tally->next;
    }
}

/* `part`, which is not empty, counts its positions from `offset`, which is not before `next`. */
static inline void tally_join(struct tally *tally, const struct tally *part, uint32_t offset)
{
    tally_skip_to(tally, offset);
    if (offset == 0 || part->minimum < tally->minimum) {
        tally->minimum = part->minimum;
        tally->at_minimum = offset + part->at_minimum;
    }
    if (part->maximum > tally->maximum) {
        tally->maximum = part->maximum;
        tally->at_maximum = offset + part->at_maximum;
    }
    tally->squares += part->squares;
    tally->next = offset + part->next;
}

static inline void tally_add(struct tally *tally, uint64_t amount, uint32_t position)
{
    struct tally one = {.squares = (unsigned __int128)amount * amount,
                        .minimum = amount,
                        .maximum = amount,
                        .next = 1};
    tally_join(tally, &one, position);
}
