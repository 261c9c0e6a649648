/* The inclusive and exclusive columns of the metrics that a table shows. */
#pragma once

#include "common/util/error.h"
#include "view/query/query.h"

/* The request's metric comes first. If the query names none, the other metrics follow. */
struct metric_columns {
    GPtrArray *values; /* struct metric_values; shared with the profile's cache */
    bool from_timeline;
};

/* With `sampled_only`, no counted metric follows the first. */
bool metric_columns_init(struct metric_columns *metrics, const struct view_request *request,
                         bool sampled_only, struct error *error);
void metric_columns_clear(struct metric_columns *metrics);
#define AUTO_METRIC_COLUMNS __attribute__((cleanup(metric_columns_clear))) struct metric_columns

static inline const struct metric_values *metric_columns_at(const struct metric_columns *metrics,
                                                            size_t index)
{
    return metrics->values->pdata[index];
}

void metric_columns_add(struct table *table, const struct view_request *request,
                        const struct metric_columns *metrics);

/* Adds a row's two cells for the metric at `index`. */
void metric_columns_add_cost(struct table *table, const struct view_request *request,
                             const struct metric_columns *metrics, size_t index, struct cost cost);
/* Adds a row's cells for all the metrics, with a scope's costs. */
void metric_columns_add_scope(struct table *table, const struct view_request *request,
                              const struct metric_columns *metrics, uint32_t scope);
