#include "view/amounts.h"

#include <string.h>

enum { KEPT_AMOUNTS = 12 };

static void sum_contexts(const struct database *db, struct amounts *amounts)
{
    struct cost *costs = amounts->of_context = g_new0(struct cost, db->context_count);
    g_autofree uint64_t *loop_body = g_new0(uint64_t, db->context_count);
    for (uint32_t context = db->context_count; context--;) {
        uint64_t self = amounts->self[context];
        struct cost *cost = &costs[context];
        cost->inclusive += self;
        if (!cost->inclusive)
            continue;
        uint64_t in_frame = cost->exclusive + self, in_loop = loop_body[context] + self;
        enum scope_kind kind = kind_at(db, context);
        cost->exclusive = kind == SCOPE_LOOP ? in_loop : kind == SCOPE_LINE ? self : in_frame;
        if (context == ROOT_CONTEXT)
            break;
        uint32_t parent = db->parent[context];
        costs[parent].inclusive += cost->inclusive;
        if (!is_frame(kind))
            costs[parent].exclusive += in_frame;
        if (kind == SCOPE_LINE || kind == SCOPE_INLINE)
            loop_body[parent] += in_loop;
    }
    amounts->total = costs[ROOT_CONTEXT].inclusive;
}

static void sum_scopes(const struct profile *profile, struct amounts *amounts)
{
    const struct database *db = profile->db;
    g_autofree struct cost_sum *sums = g_new0(struct cost_sum, db->scope_count);
    for (uint32_t context = 0; context < db->context_count; context++)
        if (amounts->of_context[context].inclusive)
            cost_sum_add(&sums[db->scope_of[context]], db, amounts, context);
    amounts->of_scope = g_new(struct cost, db->scope_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        amounts->of_scope[scope] = sums[scope].cost;
}

static struct amounts *amounts_new(const struct profile *profile, uint32_t metric,
                                   const uint64_t *self)
{
    struct amounts *amounts = g_new(struct amounts, 1);
    *amounts = (struct amounts){.metric = metric, .self = self, .references = 1};
    sum_contexts(profile->db, amounts);
    sum_scopes(profile, amounts);
    return amounts;
}

struct amounts *amounts_from_self(const struct profile *profile, uint32_t metric, uint64_t *self)
{
    struct amounts *amounts = amounts_new(profile, metric, self);
    amounts->own_self = self;
    return amounts;
}

void amounts_release(struct amounts *amounts)
{
    if (!g_atomic_int_dec_and_test(&amounts->references))
        return;
    g_free(amounts->key);
    g_free(amounts->own_self);
    g_free(amounts->of_context);
    g_free(amounts->of_scope);
    g_free(amounts);
}

struct stream_amounts stream_amounts_of(const struct database *db, uint32_t metric)
{
    return (struct stream_amounts){database_stream_totals(db, metric),
                                   database_stream_mpi(db, metric, IN_MPI_COMMUNICATION),
                                   database_stream_mpi(db, metric, IN_MPI_SET_UP)};
}

struct gathering {
    const struct database *db;
    uint64_t *self;
    uint32_t metric;
    uint64_t from, to;
};

static bool add_values(const struct stream_visit *visit, void *data, GError **error)
{
    const struct gathering *gathering = data;
    if (!node_reader_values(visit->reader, visit->stream, visit->scratch, error))
        return false;
    const struct value *values = (const struct value *)visit->scratch->data;
    for (size_t i = 0; i < visit->scratch->size / sizeof *values; i++)
        if (values[i].metric == gathering->metric)
            __atomic_fetch_add(&gathering->self[values[i].context], values[i].amount,
                               __ATOMIC_RELAXED);
    return true;
}

static bool add_interval(const struct stream_visit *visit, void *data, GError **error)
{
    const struct gathering *gathering = data;
    if (!node_reader_points(visit->reader, visit->stream, true, visit->scratch, error))
        return false;
    const struct point *points = (const struct point *)visit->scratch->data;
    uint64_t start = MAX(gathering->from, gathering->db->streams[visit->stream].start);
    for (size_t i = 0; i < visit->scratch->size / sizeof *points; i++) {
        uint64_t end = MIN(points[i].time, gathering->to);
        if (end > start && points[i].context != ROOT_CONTEXT)
            __atomic_fetch_add(&gathering->self[points[i].context], end - start, __ATOMIC_RELAXED);
        start = MAX(start, end);
    }
    return true;
}

static uint64_t *gather(struct database *db, const GArray *streams, stream_visitor *add,
                        struct gathering gathering, GError **error)
{
    g_autofree uint64_t *self = gathering.self = g_new0(uint64_t, db->context_count);
    gathering.db = db;
    return visit_streams(db, streams, add, &gathering, error) ? g_steal_pointer(&self) : NULL;
}

uint64_t *streams_self(struct database *db, uint32_t metric, const GArray *streams, GError **error)
{
    return gather(db, streams, add_values, (struct gathering){.metric = metric}, error);
}

static struct amounts *compute(struct profile *profile, uint32_t metric,
                               const struct selection *selection, GError **error)
{
    struct database *db = profile->db;
    if (selection_is_everything(selection)) {
        const uint64_t *self = database_self(db, metric, error);
        return self ? amounts_new(profile, metric, self) : NULL;
    }
    g_autoptr(GArray) streams = selection_streams(db, selection, error);
    if (!streams)
        return NULL;
    struct gathering interval = {.from = (uint64_t)(selection->from * 1e9),
                                 .to = (uint64_t)(selection->to * 1e9)};
    uint64_t *self = selection->to ? gather(db, streams, add_interval, interval, error)
                                   : streams_self(db, metric, streams, error);
    return self ? amounts_from_self(profile, metric, self) : NULL;
}

static struct amounts *recall(struct profile *profile, const char *key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profile->lock);
    for (GList *link = profile->recent_amounts.head; link; link = link->next) {
        struct amounts *amounts = link->data;
        if (strcmp(amounts->key, key) != 0)
            continue;
        g_queue_unlink(&profile->recent_amounts, link);
        g_queue_push_head_link(&profile->recent_amounts, link);
        g_atomic_int_inc(&amounts->references);
        return amounts;
    }
    return NULL;
}

static void remember(struct profile *profile, struct amounts *amounts)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profile->lock);
    g_atomic_int_inc(&amounts->references);
    g_queue_push_head(&profile->recent_amounts, amounts);
    if (profile->recent_amounts.length > MIN(KEPT_AMOUNTS, 3 * profile->db->metric_count))
        amounts_release(g_queue_pop_tail(&profile->recent_amounts));
}

struct amounts *amounts_get(struct profile *profile, uint32_t metric,
                            const struct selection *selection, GError **error)
{
    g_autofree char *key = g_strdup_printf(
        "%u/%s/%s/%a/%a", metric, selection->ranks ? selection->ranks : "*",
        selection->threads ? selection->threads : "*", selection->from, selection->to);
    struct amounts *amounts = recall(profile, key);
    if (!amounts && (amounts = compute(profile, metric, selection, error))) {
        amounts->key = g_steal_pointer(&key);
        remember(profile, amounts);
    }
    return amounts;
}
