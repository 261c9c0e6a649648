#include "view/query/clocks.h"

#include <math.h>
#include <string.h>

#include "view/query/profile.h"
#include "view/query/selection.h"

bool has_clocks(const struct database *db)
{
    for (uint32_t i = 0; i < db->stream_count; i++)
        if (db->streams[i].user_time || db->streams[i].system_time)
            return true;
    return false;
}

bool has_queued_time(const struct database *db)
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
    /* The span of many short threads is not time that any one of them lived through. */
    double blocked = stream->kind != STREAM_SHORT_THREADS ? MAX(life - user - system, 0) : 0;
    sum->wall += user + system + blocked;
    sum->user += user;
    sum->system += system;
    sum->blocked += blocked;
    sum->queued += MIN(seconds_of((double)stream->queued_time), blocked);
}

bool metric_is_wall_clock(const struct database *db, uint32_t metric)
{
    return g_str_has_prefix(db->metrics[metric].metric.name, "REALTIME");
}

bool stream_is_idle(const struct database *db, const struct db_stream *stream)
{
    const double seconds_per_wakeup = 60e-6;
    double allowed = 0.01;
    for (uint32_t i = 0; i < db->metric_count; i++) {
        const struct metric *metric = &db->metrics[i].metric;
        if (metric_is_wall_clock(db, i))
            allowed += seconds_per_wakeup *
                       (metric->period ? 1e9 / (double)metric->period : metric->frequency);
    }
    struct clocks clocks = {0};
    clocks_add(&clocks, stream);
    return stream->kind == STREAM_THREAD &&
           clocks.user + clocks.system <= MIN(allowed, 0.25) * clocks.wall;
}

static uint64_t cpu_time(const struct db_stream *stream)
{
    return stream->user_time + stream->system_time;
}

/* `streams` are all that have the same cores. One works if it does a quarter of what the busiest
 * does, which stays true when other programs take the cores too. */
static struct oversubscription oversubscription_among(const struct database *db,
                                                      const GPtrArray *streams)
{
    const struct db_stream *const *first = (void *)streams->pdata;
    const struct db_stream *const *end = first + streams->len;
    uint64_t busiest = 1, from = UINT64_MAX, to = 0;
    for (const struct db_stream *const *at = first; at < end; at++)
        busiest = MAX(busiest, cpu_time(*at));
    struct clocks clocks = {0};
    for (const struct db_stream *const *at = first; at < end; at++)
        if (cpu_time(*at) > busiest / 4) {
            clocks_add(&clocks, *at);
            from = MIN(from, (*at)->start);
            to = MAX(to, (*at)->end);
        }
    const struct db_rank *rank = &db->ranks[(*first)->rank];
    double cores = (double)list_size(rank->binding), span = seconds_of((double)to - (double)from);
    double threads = span > 0 ? MIN(round(clocks.wall / span), streams->len) : 0;
    if (!cores || threads <= cores)
        return (struct oversubscription){0};
    double cpu = clocks.user + clocks.system, use = MIN(cpu / (cores * span), 1);
    /* Threads that mostly sleep rarely meet: the queue at a core is use / (1 - use) long. */
    double queue = MIN(threads / cores - 1, use / MAX(1 - use, 1e-6));
    return (struct oversubscription){MIN(cpu * queue, clocks.blocked), rank, (uint32_t)threads,
                                     (uint32_t)cores, use};
}

struct oversubscription oversubscription_find(const struct database *db)
{
    g_autoptr(GHashTable) by_cores =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (const struct db_rank *rank = db->ranks; rank < db->ranks + db->rank_count; rank++) {
        g_autofree char *key = g_strdup_printf("%u %s", rank->node, rank->binding);
        GPtrArray *group = g_hash_table_lookup(by_cores, key);
        if (!group) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            g_hash_table_insert(by_cores, g_steal_pointer(&key), group);
        }
        for (uint32_t i = rank->first_stream; i < rank->first_stream + rank->stream_count; i++)
            if (db->streams[i].kind == STREAM_THREAD)
                g_ptr_array_add(group, (void *)&db->streams[i]);
    }
    struct oversubscription worst = {0};
    double seconds = 0;
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        struct oversubscription oversubscription =
            group->len ? oversubscription_among(db, group) : (struct oversubscription){0};
        seconds += oversubscription.seconds;
        worst = oversubscription.seconds > worst.seconds ? oversubscription : worst;
    }
    worst.seconds = seconds;
    return worst;
}

int clocks_time_metric(const struct database *db)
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

double seconds_per_count(const struct database *db, uint32_t metric, uint64_t total)
{
    if (metric_type(db, metric) == CELL_SECONDS)
        return metric_value(db, metric, 1);
    struct clocks clocks = {0};
    for (uint32_t i = 0; i < db->stream_count; i++)
        clocks_add(&clocks, &db->streams[i]);
    return total ? clocks.user / (double)total : 0;
}
