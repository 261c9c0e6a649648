/* Which threads count as working. Runtimes start helper threads that mostly sleep, and those must
 * not pass for blocked time, lost scaling or a lack of cores. There are two kinds of question:
 * whether a thread did anything at all, and whether it competed with the threads beside it. */
#pragma once

#include "common/database/database.h"

/* A thread is idle if it used no more CPU time than being woken for samples takes. This returns
 * that limit as a fraction of the thread's life, for the two functions below. It is negative for a
 * result without clocks, such as an import, where no thread is known to be idle. */
double thread_idle_limit(const struct database *db);

/* Whether a stream counts among the run's working threads: it is not idle, or is thread 0 of its
 * rank, whose sleep is the program's own. */
bool thread_is_working(const struct db_stream *stream, double idle_limit);

/* Whether a view may hide a stream. This is stricter than not working: the main thread of any
 * process is kept, since it shows where that process waited. */
bool thread_is_idle_helper(const struct db_stream *stream, double idle_limit);

/* The next two compare a thread's CPU time with that of the busiest thread beside it. Unlike a
 * share of the wall time, that ratio holds when other programs take the cores too. */

/* Whether it needs a core of its own. A progress thread that polls now and then does not. */
static inline bool thread_competes_for_cores(uint64_t cpu_time, uint64_t busiest_cpu_time)
{
    return cpu_time > busiest_cpu_time / 4;
}

/* Whether it shares the caches and the memory's bandwidth in the hot loops. The bar is lower, since
 * a worker may run only in those loops, after the main thread has set everything up alone. */
static inline bool thread_competes_for_roofs(uint64_t cpu_time, uint64_t busiest_cpu_time)
{
    return cpu_time > busiest_cpu_time / 16;
}

/* Whether the result holds the threads' CPU times. An import does not. */
bool thread_times_are_known(const struct database *db);
