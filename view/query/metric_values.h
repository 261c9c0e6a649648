/* One metric over a part of the run, for each context and each scope. */
#pragma once

#include "common/util/error.h"
#include "view/query/profile.h"
#include "view/query/selection.h"

/* Inclusive is all that happened inside, counted once however deep a recursion goes. Exclusive is,
 * of a function, its own lines and loops; of a loop, its body with what is inlined there, but
 * without inner loops and calls; of a line, the line alone. */
struct cost {
    uint64_t inclusive, exclusive;
};

struct metric_values {
    uint32_t metric;
    uint64_t total;
    const uint64_t *self;
    struct cost *of_context, *of_scope;

    char *key;
    uint64_t *own_self;
    int references;
};

/* The profile keeps the latest few. An interval is counted from the time line, in the first metric
 * only, and comes as nanoseconds whatever that metric's unit. */
struct metric_values *metric_values_get(struct profile *profile, uint32_t metric,
                                        const struct selection *selection, struct error *error);

/* The same for several metrics, with one reading of the node files. The array holds them. */
GPtrArray *metric_values_get_each(struct profile *profile, const uint32_t *metrics, size_t count,
                                  const struct selection *selection, struct error *error);

/* Like metric_values_get_each, but without of_context and of_scope, which are two thirds of the
 * memory.
 */
GPtrArray *amounts_get_unsummed(struct profile *profile, const uint32_t *metrics, size_t count,
                                const struct selection *selection, struct error *error);

/* Borrows `self`, which has an amount for each context. */
struct metric_values *amounts_new(const struct profile *profile, uint32_t metric,
                                  const uint64_t *self);
/* Takes it. */
struct metric_values *metric_values_from_self(const struct profile *profile, uint32_t metric,
                                              uint64_t *self);

void metric_values_unref(struct metric_values *amounts);
typedef struct metric_values MetricValues;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricValues, metric_values_unref)

/* For each context, the sum over these streams. The caller frees it. */
uint64_t *metric_values_sum_streams(struct database *db, uint32_t metric, const GArray *streams,
                                    struct error *error);

/* The same for several metrics: `selves` has a place for each in the database, and those that hold
 * an array are added to. */
bool add_streams(struct database *db, const GArray *streams, uint64_t *const *selves,
                 struct error *error);

/* For each stream: all of one metric, and the parts of that in MPI. */
struct stream_totals {
    const uint64_t *total, *communication, *mpi_set_up;
};
struct stream_totals stream_totals_of(const struct database *db, uint32_t metric);

static inline uint64_t stream_in_mpi(const struct stream_totals *streams, uint32_t stream)
{
    return streams->communication[stream] + streams->mpi_set_up[stream];
}

/* Adds a context to the cost of a set, whose members must come in preorder. */
struct cost_sum {
    struct cost cost;
    uint32_t covered_until;
};
static inline void cost_sum_add(struct cost_sum *sum, const struct database *db,
                                const struct metric_values *amounts, uint32_t context)
{
    sum->cost.exclusive += amounts->of_context[context].exclusive;
    if (context < sum->covered_until)
        return;
    sum->cost.inclusive += amounts->of_context[context].inclusive;
    sum->covered_until = db->subtree_end[context];
}
