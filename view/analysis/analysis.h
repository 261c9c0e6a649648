/* The facts about a run that the summary, its headline and the findings share. They come from
 * the database, except that idle threads are looked up in a few node files. */
#pragma once

#include "common/util/error.h"
#include "view/analysis/oversubscription.h"
#include "view/query/clocks.h"
#include "view/query/query.h"

/* The POP metrics, of each rank's main thread between MPI_Init and MPI_Finalize. Useful time is
 * time outside MPI. Load balance is its mean over its maximum, communication efficiency is that
 * maximum over the run time, and parallel efficiency is their product. */
struct balance {
    double *useful, *in_mpi; /* seconds, for each rank; NULL with fewer than two ranks */
    double mean_useful, max_useful, run_time;
    double slowest_stall; /* the part of max_useful that is time off the CPU */
    uint32_t slowest;     /* the index of the rank with the most useful time */
    uint32_t main_thread; /* the context */
};

struct analysis {
    const struct view_request *request;
    /* Both leave idle threads out, and charge what happens inside MPI or OpenMP to the call. */
    struct metric_values *first; /* the request's metric */
    struct metric_values *time;  /* the time metric; NULL if there is none */
    double seconds_per_count, seconds_per_sample;

    uint32_t idle_threads; /* left out of `first` and `time`; only under a wall clock */
    double idle_seconds;
    bool idle_estimated;

    bool has_clocks;
    struct clocks clocks;      /* of all working threads */
    struct clocks main_clocks; /* of each rank's thread 0 */
    struct oversubscription oversubscription;

    /* The working threads' time in seconds. all_seconds is the sum of the others. */
    double sampled[ACTIVITY_COUNT];
    double unsampled_cpu, unsampled_blocked, all_seconds;

    struct balance balance;

    /* The hot spot of the first metric: the hottest function, or the hottest loop if that has
     * over half as much. Both include what they compute in system libraries. MPI and OpenMP do not
     * count. */
    struct hot_spot {
        uint32_t scope, context;
        uint64_t amount; /* 0 if there is none */
    } hot;
};

bool analysis_init(struct analysis *analysis, const struct view_request *request,
                   struct error *error);
void analysis_clear(struct analysis *analysis);
#define AUTO_ANALYSIS __attribute__((cleanup(analysis_clear))) struct analysis

/* Fills in `hot`. */
void analysis_find_hot_spot(struct analysis *analysis);

/* Whether there are too few samples to call anything hot. */
bool analysis_has_few_samples(const struct analysis *analysis);

/* Whether the main threads are off the CPU for long enough to report it. */
bool analysis_is_often_blocked(const struct analysis *analysis);

/* Whether they are often blocked, mostly because there are more working threads than cores. */
bool analysis_is_oversubscribed(const struct analysis *analysis);

/* Whether they are often blocked, and the kernel says that they mostly waited for a core. */
bool analysis_is_often_queued(const struct analysis *analysis);

/* "4 working threads share 2 cores" */
const char *analysis_oversubscription_phrase(const struct analysis *analysis);

/* "the loop at solve.c:212 in solve", or "libfoo.so+0x1a80 under solve". */
const char *analysis_hot_spot_phrase(const struct analysis *analysis);

/* See snapshot_headline. */
const char *analysis_headline(const struct analysis *analysis);
