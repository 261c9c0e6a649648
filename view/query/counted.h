/* The counts of MPI, I/O and the heap, by the place in the program that made the call. */
#pragma once

#include "common/util/error.h"
#include "view/query/query.h"

bool counted_has_family(const struct database *db, enum adapter_id adapter);
/* The index in the database of the metric for one of an adapter's amounts, or -1. */
int counted_metric(const struct database *db, enum adapter_id adapter, int amount);

/* Fails if the run did not count this, or the query asks for a part of its time. */
bool counted_check_query(const struct view_request *request, enum adapter_id adapter,
                         struct error *error);

/* A call that the program's own code makes, with all that was counted in the libraries beneath. */
struct counted_call {
    const char *name;
    uint32_t site;      /* the context that makes the call: a line, or else a loop or function */
    uint32_t context;   /* of the function that it calls */
    bool is_by_runtime; /* MPI, OpenMP or the loader did it for its own needs */
    double amounts[COUNTER_AMOUNTS]; /* sums over many ranks can pass 64 bits */
};

/* Returns a struct counted_call for each call path in the query's ranks and threads, or NULL
 * after an error. */
GArray *counted_calls(const struct view_request *request, enum adapter_id adapter,
                      struct error *error);

/* Merges the calls that have the same name and, with `by_line`, the same call site. The merged
 * call keeps the position and the context of the first. */
void counted_merge_calls(const struct database *db, GArray *calls, bool by_line);

/* Largest first, by `amount` and then by `next_amount`. */
void counted_sort_calls(GArray *calls, int amount, int next_amount);

/* The name of the MPI call that a counter's context is in. */
const char *counted_mpi_call(const struct view_request *request, uint32_t context);

/* The columns that say where a call was made, and with `with_path` how the program got there. */
void counted_site_columns(struct table *table, bool with_path);
void counted_site_cells(struct table *table, const struct view_request *request,
                        const struct counted_call *call, bool with_path);
/* Whether these calls' paths are within the limit of depth.h. */
bool counted_check_paths(const struct view_request *request, const GArray *calls,
                         struct error *error);

/* "malloc from solve at solve.c:88" */
const char *counted_phrase(const struct view_request *request, const struct counted_call *call);

static inline void counted_add(double *sums, const double *amounts)
{
    for (int i = 0; i < COUNTER_AMOUNTS; i++)
        sums[i] += amounts[i];
}

/* Calls `take` for every counter of the query's ranks and threads, never on two threads at once.
 * For the viewer, only the first nodes of a large job are read; `note` is then set to say so. */
typedef void counter_taker(const struct node_counter *counter, const struct db_stream *stream,
                           void *data);
bool counted_visit_counters(const struct view_request *request, counter_taker *take, void *data,
                            const char **note, struct error *error);

/* If a rank did not reach its exit, memory that was never freed need not be a leak. */
bool counted_all_ranks_exited(const struct database *db);
