#include "view/clocks.h"

#include <string.h>

#include "view/profile.h"

bool has_clocks(const struct database *db)
{
    for (uint32_t i = 0; i < db->stream_count; i++)
        if (db->streams[i].user_time || db->streams[i].system_time)
            return true;
    return false;
}

void clocks_add(struct clocks *sum, const struct db_stream *stream)
{
    double user = seconds_of((double)stream->user_time);
    double system = seconds_of((double)stream->system_time);
    double life = seconds_of((double)stream->end - (double)stream->start);
    /* The span of many short threads is not time that any one of them lived through. */
    double blocked = stream->kind != STREAM_SHORT_THREADS ? MAX(life - user - system, 0) : 0;
    sum->wall += user + system + blocked;
    sum->user += user;
    sum->system += system;
    sum->blocked += blocked;
}

bool is_wall_clock(const struct database *db, uint32_t metric)
{
    return g_str_has_prefix(db->metrics[metric].metric.name, "REALTIME");
}

bool stream_is_idle(const struct database *db, const struct db_stream *stream)
{
    const double seconds_per_wakeup = 60e-6;
    double allowed = 0.01;
    for (uint32_t i = 0; i < db->metric_count; i++) {
        const struct metric *metric = &db->metrics[i].metric;
        if (is_wall_clock(db, i))
            allowed += seconds_per_wakeup *
                       (metric->period ? 1e9 / (double)metric->period : metric->frequency);
    }
    struct clocks clocks = {0};
    clocks_add(&clocks, stream);
    return stream->kind == STREAM_THREAD &&
           clocks.user + clocks.system <= MIN(allowed, 0.25) * clocks.wall;
}

int time_metric(const struct database *db)
{
    static const char *const cycles[] = {"CYCLES", "REF-CYCLES", "PAPI_TOT_CYC", "PAPI_REF_CYC",
                                         NULL};
    for (uint32_t i = 0; i < db->metric_count; i++)
        if ((db->metrics[i].metric.unit == UNIT_NANOSECONDS &&
             !counted_metric_of(&db->metrics[i].metric)) ||
            (g_strv_contains(cycles, db->metrics[i].metric.name) && has_clocks(db)))
            return (int)i;
    return -1;
}

double seconds_per_amount(const struct database *db, uint32_t metric, uint64_t total)
{
    if (metric_type(db, metric) == CELL_SECONDS)
        return metric_value(db, metric, 1);
    struct clocks clocks = {0};
    for (uint32_t i = 0; i < db->stream_count; i++)
        clocks_add(&clocks, &db->streams[i]);
    return total ? clocks.user / (double)total : 0;
}
