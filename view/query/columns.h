/* The columns that many views share: a place in the program, and its cost. */
#pragma once

#include "common/util/error.h"
#include "view/query/query.h"

/* "solve", "loop at solve.c:212", "solve.c:214". The label is the same, made short. */
const char *scope_name(const struct request *request, uint32_t scope);
const char *scope_label(const struct request *request, uint32_t scope);

/* For a sentence: "the loop at solve.c:212 in solve". */
const char *scope_phrase(const struct request *request, uint32_t scope);

/* " under solve" for a scope in stripped code, which `context` is in or beneath; else "". */
const char *named_caller(const struct request *request, uint32_t scope, uint32_t context);

/* "solve.c:212", else the binary's name. */
const char *scope_location(const struct request *request, uint32_t scope);

bool scope_matches(const struct database *db, uint32_t scope, const char *search);

void place_columns(struct table *table, const char *title);
void place_cells(struct table *table, const struct request *request, uint32_t scope);

/* The metrics that a table shows: the request's own and, unless one was asked for, the others.
 * An import may have hundreds. Those after the first few are summed up one at a time, when the rows
 * are known. */
enum { HELD_METRICS = 32 };
struct metrics {
    GPtrArray *amounts;
    GPtrArray *further; /* from amounts_get_unsummed; NULL if there are none */
    bool from_time_line;
};
bool metrics_get(struct metrics *metrics, const struct request *request, struct error *error);
void metrics_clear(struct metrics *metrics);
#define AUTO_METRICS __attribute__((cleanup(metrics_clear))) struct metrics

static inline const struct amounts *metrics_at(const struct metrics *metrics, size_t index)
{
    return metrics->amounts->pdata[index];
}

void cost_columns(struct table *table, const struct request *request,
                  const struct metrics *metrics);
void cost_cells(struct table *table, const struct request *request, const struct metrics *metrics,
                size_t index, struct cost cost);
void scope_cost_cells(struct table *table, const struct request *request,
                      const struct metrics *metrics, uint32_t scope);

/* cost_cells leaves room for the further metrics, and this fills it in the finished table. */
typedef struct cost row_cost(const struct amounts *amounts, size_t row, const void *data);
void fill_further_costs(struct table *table, const struct request *request,
                        const struct metrics *metrics, row_cost *cost_of, const void *data);

/* Stands in for the further metrics where rows are chosen: each context has the largest share that
 * it has in any of them. */
struct amounts *further_shares(const struct request *request, const struct metrics *metrics);

/* A total as the whole of a SHARE_COLUMN, which has its shares even if nothing was measured. */
static inline double whole_of(double total)
{
    return total > 0 ? total : 1;
}

/* The scope's heaviest context, which is where a link to it leads. */
uint32_t heaviest_instance(const struct profile *profile, const struct amounts *amounts,
                           uint32_t scope);

/* Scopes of the kinds in the mask (1 << kind) that pass the query's search and threshold, heaviest
 * first and at most its limit, as uint32_t. Leaves a note on the table about the rest. */
GArray *heaviest_scopes(const struct request *request, const struct amounts *amounts,
                        unsigned kinds, bool by_inclusive, struct table *table);

/* Whether the query asks for the order of inclusive cost; -1 after an error. */
int sorts_by_inclusive(const struct query *query, bool by_default, struct error *error);

/* Says on the table that `count` rows were left out, and how to get them. */
void note_left_out(const struct request *request, struct table *table, size_t count);
