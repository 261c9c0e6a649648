#include "view/query/clocks.h"

#include "view/query/profile.h"

bool clocks_have_queued_time(const struct database *db)
{
    for (uint32_t i = 0; i < db->stream_count; i++)
        if (db->streams[i].queued_time)
            return true;
    return false;
}

void clocks_add(struct clocks *sum, const struct db_stream *stream)
{
    double user = seconds_of((double)stream->user_time);
    double system = seconds_of((double)stream->system_time);
    double life = seconds_of((double)stream->end - (double)stream->start);
    /* Merged short threads have one start and end for all, so their blocked time is unknown. */
    double blocked = stream->kind != STREAM_SHORT_THREADS ? MAX(life - user - system, 0) : 0;
    sum->wall += user + system + blocked;
    sum->user += user;
    sum->system += system;
    sum->blocked += blocked;
    sum->queued += MIN(seconds_of((double)stream->queued_time), blocked);
}

int clocks_time_metric(const struct database *db)
{
    static const char *const cycles[] = {"CYCLES", "REF-CYCLES", "PAPI_TOT_CYC", "PAPI_REF_CYC",
                                         NULL};
    for (uint32_t i = 0; i < db->metric_count; i++)
        if ((db->metrics[i].metric.unit == UNIT_NANOSECONDS &&
             !(db->metrics[i].metric.flags & (METRIC_COUNTED | METRIC_DEVICE))) ||
            (g_strv_contains(cycles, db->metrics[i].metric.name) && thread_times_are_known(db)))
            return (int)i;
    return -1;
}

double seconds_per_count(const struct database *db, uint32_t metric, uint64_t total)
{
    if (metric_type(db, metric) == CELL_SECONDS)
        return metric_value(db, metric, 1);
    struct clocks clocks = {0};
    for (uint32_t i = 0; i < db->stream_count; i++)
        clocks_add(&clocks, &db->streams[i]);
    return total ? clocks.user / (double)total : 0;
}
