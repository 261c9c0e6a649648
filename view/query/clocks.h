/* The threads' wall, user and system times, which are known whatever event was sampled. */
#pragma once

#include "common/database/working_threads.h"

/* In seconds. Blocked is the rest of the wall time: asleep, or waiting for a device or a core. */
struct clocks {
    double wall, user, system, blocked;
    double queued; /* the part of blocked that was waiting for a core, as far as that is known */
};

static inline uint32_t threads_in(const struct db_stream *stream)
{
    return stream->kind == STREAM_GPU ? 0 : MAX(stream->thread_count, 1);
}

/* Whether the kernel told how long threads waited for a core. */
bool clocks_have_queued_time(const struct database *db);
void clocks_add(struct clocks *sum, const struct db_stream *stream);

/* The first metric that measures time or cycles; -1 if none does. */
int clocks_time_metric(const struct database *db);

/* The seconds that one count of the time metric stands for, given the metric's total. Cycles are
 * counted in user mode, so their total stands for the user time. */
double seconds_per_count(const struct database *db, uint32_t metric, uint64_t total);
