/* Reads a metric's values for a selection: those of the whole run from the database, and those of
 * some ranks, threads or times from the node files. */
#pragma once

#include "common/util/error.h"
#include "view/query/metric_values.h"
#include "view/query/selection.h"

/* The profile caches the values of the whole run, and those of the latest few selections. An
 * interval of time can only be read for profile_timeline_metric(). Its values are nanoseconds,
 * whatever that metric's unit. */
struct metric_values *metric_read(struct profile *profile, uint32_t metric,
                                  const struct selection *selection, struct error *error);

/* The same for several metrics, in one pass over the node files. The array may be shared, so do not
 * change it. */
GPtrArray *metric_read_each(struct profile *profile, const uint32_t *metrics, size_t count,
                            const struct selection *selection, struct error *error);

/* For every context, the sum over these streams. The caller frees it. */
uint64_t *metric_values_sum_streams(struct database *db, uint32_t metric, const GArray *streams,
                                    struct error *error);

/* For each stream: its total of one metric, and the parts of that in MPI. */
struct stream_totals {
    const uint64_t *total, *communication, *mpi_set_up;
};
struct stream_totals stream_totals_of(const struct database *db, uint32_t metric);

static inline uint64_t stream_in_mpi(const struct stream_totals *streams, uint32_t stream)
{
    return streams->communication[stream] + streams->mpi_set_up[stream];
}
