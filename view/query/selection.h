/* A part of a run, and the streams in it. */
#pragma once

#include "common/database/database_walk.h"
#include "common/util/error.h"

struct selection {
    const char *ranks, *threads; /* lists such as "0-3,8"; NULL for all */
    double from, to;             /* seconds; all of the run unless `to` is set */
};

static inline bool selection_has_all_streams(const struct selection *selection)
{
    return !selection->ranks && !selection->threads;
}

static inline bool selection_is_everything(const struct selection *selection)
{
    return selection_has_all_streams(selection) && !selection->to;
}

/* Converts to an integer. A plain cast is undefined out of range, which a damaged result can
 * reach. */
static inline uint64_t saturated(double number)
{
    return number >= 0x1p64 ? UINT64_MAX : number > 0 ? (uint64_t)number : 0;
}

/* The selection's interval, or else the whole run. */
static inline struct time_window selection_window(const struct database *db,
                                                  const struct selection *selection)
{
    return (struct time_window){saturated(selection->from * 1e9),
                                selection->to ? saturated(selection->to * 1e9) : db->duration};
}

/* The indexes of the selected streams, as uint32_t in order. Fails on a bad list, or if no
 * stream is selected. */
GArray *selection_streams(const struct database *db, const struct selection *selection,
                          struct error *error);
