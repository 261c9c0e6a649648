/* One metric's values in the call tree. Only values that are not 0 are stored, and the inclusive
 * and exclusive costs are computed when they are first asked for. Safe on several threads. */
#pragma once

#include "view/query/profile.h"
#include "view/query/sparse_index.h"

/* The inclusive cost is all that happened inside, counted once however deep a recursion goes. The
 * exclusive cost of a function is that of its own lines and loops; of a loop, that of its body with
 * what is inlined there, but without inner loops and calls; of a line, that of the line alone. */
struct cost {
    uint64_t inclusive, exclusive;
};

struct sparse_costs {
    struct sparse_index index;
    struct cost *costs;
};

struct metric_values {
    const struct profile *profile;
    uint32_t metric;
    uint64_t total;
    struct sparse_index contexts;
    uint64_t *self; /* what was measured at each of `contexts` itself */

    struct sparse_costs *by_context, *by_scope; /* NULL until needed; use the functions below */
    int references;
};

/* `self` has a value for every context. It is copied. */
struct metric_values *metric_values_from_self(const struct profile *profile, uint32_t metric,
                                              const uint64_t *self);
/* `self` has a value for each of whole->contexts. It is copied. */
struct metric_values *metric_values_from_part(const struct metric_values *whole,
                                              const uint64_t *self);

struct metric_values *metric_values_ref(struct metric_values *values);
void metric_values_unref(struct metric_values *values);
typedef struct metric_values MetricValues;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricValues, metric_values_unref)

uint64_t metric_values_self(const struct metric_values *values, uint32_t context);
struct cost metric_values_of_context(const struct metric_values *values, uint32_t context);
struct cost metric_values_of_scope(const struct metric_values *values, uint32_t scope);

/* The cost of a set of contexts. Their numbers ascend, and lie `stride` bytes apart in memory. */
struct cost metric_values_of_set(const struct metric_values *values, const uint32_t *contexts,
                                 size_t count, size_t stride);

/* The scope's context with the largest exclusive cost. The viewer's links lead there. */
uint32_t metric_values_heaviest_context(const struct metric_values *values, uint32_t scope);
