/* The columns that many views share: a place in the program, and its cost. */
#pragma once

#include "common/util/error.h"
#include "view/query/query.h"

/* "solve", "loop at solve.c:212", "solve.c:214". The label is the same, made short. */
const char *scope_name(const struct view_request *request, uint32_t scope);
const char *scope_label(const struct view_request *request, uint32_t scope);

/* For a sentence: "the loop at solve.c:212 in solve". */
const char *scope_phrase(const struct view_request *request, uint32_t scope);

/* " under solve" for a scope in stripped code, which `context` is in or beneath; else "". */
const char *scope_caller_phrase(const struct view_request *request, uint32_t scope,
                                uint32_t context);

/* "solve.c:212", else the binary's name. */
const char *scope_location(const struct view_request *request, uint32_t scope);

bool scope_matches(const struct database *db, uint32_t scope, const char *search);

void scope_columns_add(struct table *table, const char *title);
void scope_columns_add_cells(struct table *table, const struct view_request *request,
                             uint32_t scope);

/* The metrics that a table shows: the request's own and, unless one was asked for, the others.
 * An import may have hundreds. Those after the first few are summed up one at a time, when the rows
 * are known. */
enum { HELD_METRICS = 32 };
struct metric_columns {
    GPtrArray *values;
    GPtrArray *further; /* from amounts_get_unsummed; NULL if there are none */
    bool from_timeline;
};
bool metric_columns_init(struct metric_columns *metrics, const struct view_request *request,
                         struct error *error);
void metric_columns_clear(struct metric_columns *metrics);
#define AUTO_METRIC_COLUMNS __attribute__((cleanup(metric_columns_clear))) struct metric_columns

static inline const struct metric_values *metric_columns_at(const struct metric_columns *metrics,
                                                            size_t index)
{
    return metrics->values->pdata[index];
}

void metric_columns_add(struct table *table, const struct view_request *request,
                        const struct metric_columns *metrics);
void metric_columns_add_cost(struct table *table, const struct view_request *request,
                             const struct metric_columns *metrics, size_t index, struct cost cost);
void metric_columns_add_scope(struct table *table, const struct view_request *request,
                              const struct metric_columns *metrics, uint32_t scope);

/* metric_columns_add_cost leaves room for the further metrics, and this fills it in the finished
 * table. */
typedef struct cost row_cost(const struct metric_values *values, size_t row, const void *data);
void fill_further_costs(struct table *table, const struct view_request *request,
                        const struct metric_columns *metrics, row_cost *cost_of, const void *data);

/* Stands in for the further metrics where rows are chosen: each context has the largest share that
 * it has in any of them. */
struct metric_values *further_shares(const struct view_request *request,
                                     const struct metric_columns *metrics);

/* A total as the whole of a SHARE_COLUMN, which has its shares even if nothing was measured. */
static inline double share_denominator(double total)
{
    return total > 0 ? total : 1;
}

/* The scope's heaviest context, which is where a link to it leads. */
uint32_t metric_values_heaviest_context(const struct profile *profile,
                                        const struct metric_values *values, uint32_t scope);

/* Scopes of the kinds in the mask (1 << kind) that pass the query's search and threshold, heaviest
 * first and at most its limit, as uint32_t. Leaves a note on the table about the rest. */
GArray *row_filter_scopes(const struct view_request *request, const struct metric_values *values,
                          unsigned kinds, bool by_inclusive, struct table *table);

/* Whether the query asks for the order of inclusive cost; -1 after an error. */
int query_sorts_by_inclusive(const struct query *query, bool by_default, struct error *error);

/* Says on the table that `count` rows were left out, and how to get them. */
void note_left_out(const struct view_request *request, struct table *table, size_t count);
