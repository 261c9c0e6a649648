#include "common/database/working_threads.h"

bool thread_times_are_known(const struct database *db)
{
    for (uint32_t i = 0; i < db->stream_count; i++)
        if (db->streams[i].user_time || db->streams[i].system_time)
            return true;
    return false;
}

double thread_idle_limit(const struct database *db)
{
    const double seconds_per_wakeup = 60e-6, min_limit = 0.01, max_limit = 0.25;
    if (!thread_times_are_known(db))
        return -1;
    double limit = min_limit;
    for (uint32_t i = 0; i < db->metric_count; i++) {
        const struct metric *metric = &db->metrics[i].metric;
        if (metric->flags & METRIC_WALL_CLOCK)
            limit += seconds_per_wakeup *
                     (metric->period ? 1e9 / (double)metric->period : metric->frequency);
    }
    return MIN(limit, max_limit);
}

static bool is_idle(const struct db_stream *stream, double idle_limit)
{
    double cpu_time = (double)stream->user_time + (double)stream->system_time;
    double life = MAX((double)stream->end - (double)stream->start, 0);
    return idle_limit >= 0 && stream->kind == STREAM_THREAD && cpu_time <= idle_limit * life;
}

bool thread_is_working(const struct db_stream *stream, double idle_limit)
{
    return stream->number == 0 || !is_idle(stream, idle_limit);
}

bool thread_is_idle_helper(const struct db_stream *stream, double idle_limit)
{
    return !stream->is_main_thread && !thread_is_working(stream, idle_limit);
}
