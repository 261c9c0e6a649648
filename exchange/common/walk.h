/* Reads streams whole for an export, and hands them over in order. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

struct stream_data {
    /* By context; one can come more than once. */
    const struct value *values;
    size_t value_count;
    /* The first point's span begins at `start`. */
    uint64_t start;
    const struct point *points;
    size_t point_count;
    /* Those of MPI come with the trace. */
    const struct mpi_event *events;
    size_t event_count;
};

struct stream_walk {
    const GArray *streams; /* their indexes, as uint32_t; NULL for all */
    bool want_values, want_trace;
    void *state;
    /* Runs on several threads at once. Adds to `out`, which is empty. */
    void (*convert)(void *state, const struct stream_data *stream, struct buffer *out);
    /* Gets what `convert` made, one stream at a time, in an order that depends on the database
     * alone. */
    bool (*deliver)(void *state, uint32_t stream, const struct buffer *converted,
                    struct error *error);
};

bool export_walk_streams(struct database *db, const struct stream_walk *walk, struct error *error);

/* More threads than this would wait for the one that writes, each with its share of memory. */
int export_thread_count(void);
