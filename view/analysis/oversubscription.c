#include "view/analysis/oversubscription.h"

#include <math.h>

#include "common/util/rangeset.h"
#include "view/query/clocks.h"
#include "view/query/profile.h"

static uint64_t cpu_time(const struct db_stream *stream)
{
    return stream->user_time + stream->system_time;
}

/* `streams` are all the threads that are bound to one set of cores. */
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
        if (thread_competes_for_cores(cpu_time(*at), busiest)) {
            clocks_add(&clocks, *at);
            from = MIN(from, (*at)->start);
            to = MAX(to, (*at)->end);
        }
    const struct db_rank *rank = &db->ranks[(*first)->rank];
    AUTO_RANGESET binding = {0};
    double cores = rangeset_parse(&binding, rank->binding) ? (double)rangeset_count(&binding) : 0;
    double span = seconds_of((double)to - (double)from);
    double threads = span > 0 ? MIN(round(clocks.wall / span), streams->len) : 0;
    if (!cores || threads <= cores)
        return (struct oversubscription){0};
    double cpu = clocks.user + clocks.system, use = MIN(cpu / (cores * span), 1);
    /* Threads that mostly sleep rarely want a core at the same time. As in an M/M/1 queue, about
     * use / (1 - use) of them are waiting for each core. */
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
