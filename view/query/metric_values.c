#include "view/query/metric_values.h"

#include <string.h>

enum { KEPT_AMOUNTS = 12 };

static void sum_contexts(const struct profile *profile, struct metric_values *amounts)
{
    const struct database *db = profile->db;
    struct cost *costs = amounts->of_context = g_new0(struct cost, db->context_count);
    g_autofree uint64_t *loop_body = g_new0(uint64_t, db->context_count);
    for (uint32_t context = db->context_count; context--;) {
        uint64_t self = amounts->self[context];
        struct cost *cost = &costs[context];
        cost->inclusive += self;
        if (!cost->inclusive)
            continue;
        uint64_t in_frame = cost->exclusive + self, in_loop = loop_body[context] + self;
        enum scope_kind kind = profile->traits[db->scope_of[context]].kind;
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

static void sum_scopes(const struct profile *profile, struct metric_values *amounts)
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

struct metric_values *amounts_new(const struct profile *profile, uint32_t metric,
                                  const uint64_t *self)
{
    struct metric_values *amounts = g_new(struct metric_values, 1);
    *amounts = (struct metric_values){.metric = metric, .self = self, .references = 1};
    sum_contexts(profile, amounts);
    sum_scopes(profile, amounts);
    return amounts;
}

struct metric_values *metric_values_from_self(const struct profile *profile, uint32_t metric,
                                              uint64_t *self)
{
    struct metric_values *amounts = amounts_new(profile, metric, self);
    amounts->own_self = self;
    return amounts;
}

void metric_values_unref(struct metric_values *amounts)
{
    if (!g_atomic_int_dec_and_test(&amounts->references))
        return;
    g_free(amounts->key);
    g_free(amounts->own_self);
    g_free(amounts->of_context);
    g_free(amounts->of_scope);
    g_free(amounts);
}

struct stream_totals stream_totals_of(const struct database *db, uint32_t metric)
{
    return (struct stream_totals){database_stream_totals(db, metric),
                                  database_stream_mpi(db, metric, IN_MPI_COMMUNICATION),
                                  database_stream_mpi(db, metric, IN_MPI_SETUP)};
}

static bool add_values(const struct stream_visit *visit, void *data, struct error *error)
{
    uint64_t *const *selves = data;
    if (!node_reader_values(visit->reader, visit->stream, visit->scratch, error))
        return false;
    const struct value *values = (const struct value *)visit->scratch->data;
    for (size_t i = 0; i < visit->scratch->size / sizeof *values; i++)
        if (selves[values[i].metric])
            __atomic_fetch_add(&selves[values[i].metric][values[i].context], values[i].amount,
                               __ATOMIC_RELAXED);
    return true;
}

bool add_streams(struct database *db, const GArray *streams, uint64_t *const *selves,
                 struct error *error)
{
    return database_visit_streams(db, streams, add_values, (void *)selves, error);
}

uint64_t *metric_values_sum_streams(struct database *db, uint32_t metric, const GArray *streams,
                                    struct error *error)
{
    g_autofree uint64_t **selves = g_new0(uint64_t *, db->metric_count);
    g_autofree uint64_t *self = selves[metric] = g_new0(uint64_t, db->context_count);
    return add_streams(db, streams, selves, error) ? g_steal_pointer(&self) : NULL;
}

struct interval_sums {
    const struct database *db;
    struct time_window window;
    uint64_t *self;
};

static bool add_interval(const struct stream_visit *visit, void *data, struct error *error)
{
    const struct interval_sums *interval = data;
    node_reader_narrow(visit->reader, interval->window);
    if (!node_reader_points(visit->reader, visit->stream, true, visit->scratch, error))
        return false;
    const struct point *points = (const struct point *)visit->scratch->data;
    uint64_t start = MAX(interval->window.from, interval->db->streams[visit->stream].start);
    for (size_t i = 0; i < visit->scratch->size / sizeof *points; i++) {
        uint64_t end = MIN(points[i].time, interval->window.to);
        if (end > start && points[i].context != ROOT_CONTEXT)
            __atomic_fetch_add(&interval->self[points[i].context], end - start, __ATOMIC_RELAXED);
        start = MAX(start, end);
    }
    return true;
}

/* Adds a part of the run to the arrays in `selves`, as add_streams does. */
static bool add_part(struct database *db, const struct selection *selection,
                     uint64_t *const *selves, struct error *error)
{
    g_autoptr(GArray) streams = selection_streams(db, selection, error);
    if (!streams || !selection->to)
        return streams && add_streams(db, streams, selves, error);
    for (uint32_t metric = 0; metric < db->metric_count; metric++) {
        struct interval_sums interval = {db, selection_window(db, selection), selves[metric]};
        if (interval.self && !database_visit_streams(db, streams, add_interval, &interval, error))
            return false;
    }
    return true;
}

static char *key_of(uint32_t metric, const struct selection *selection)
{
    return g_strdup_printf("%u/%s/%s/%a/%a", metric, selection->ranks ?: "*",
                           selection->threads ?: "*", selection->from, selection->to);
}

static struct metric_values *recall(struct profile *profile, const char *key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profile->lock);
    for (GList *link = profile->recent_amounts.head; link; link = link->next) {
        struct metric_values *amounts = link->data;
        if (strcmp(amounts->key, key) != 0)
            continue;
        g_queue_unlink(&profile->recent_amounts, link);
        g_queue_push_head_link(&profile->recent_amounts, link);
        g_atomic_int_inc(&amounts->references);
        return amounts;
    }
    return NULL;
}

static void remember(struct profile *profile, struct metric_values *amounts)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profile->lock);
    g_atomic_int_inc(&amounts->references);
    g_queue_push_head(&profile->recent_amounts, amounts);
    if (profile->recent_amounts.length > MIN(KEPT_AMOUNTS, 3 * profile->db->metric_count))
        metric_values_unref(g_queue_pop_tail(&profile->recent_amounts));
}

/* Takes `part`, which is NULL for the whole run. */
static struct metric_values *sum_up(struct profile *profile, uint32_t metric,
                                    const struct selection *selection, uint64_t *part,
                                    struct error *error)
{
    const uint64_t *self = part ?: database_self(profile->db, metric, error);
    if (!self)
        return NULL;
    struct metric_values *amounts = amounts_new(profile, metric, self);
    amounts->own_self = part;
    amounts->key = key_of(metric, selection);
    remember(profile, amounts);
    return amounts;
}

static void release_any(void *amounts)
{
    if (amounts)
        metric_values_unref(amounts);
}

GPtrArray *metric_values_get_each(struct profile *profile, const uint32_t *metrics, size_t count,
                                  const struct selection *selection, struct error *error)
{
    struct database *db = profile->db;
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(release_any);
    g_autofree uint64_t **parts = g_new0(uint64_t *, db->metric_count);
    bool needs_files = false;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *key = key_of(metrics[i], selection);
        g_ptr_array_add(all, recall(profile, key));
        if (!all->pdata[i] && !selection_is_everything(selection)) {
            parts[metrics[i]] = g_new0(uint64_t, db->context_count);
            needs_files = true;
        }
    }
    bool ok = !needs_files || add_part(db, selection, parts, error);
    for (size_t i = 0; i < count; i++) {
        if (!ok)
            g_free(parts[metrics[i]]);
        else if (!all->pdata[i])
            ok = (all->pdata[i] =
                      sum_up(profile, metrics[i], selection, parts[metrics[i]], error)) != NULL;
    }
    return ok ? g_steal_pointer(&all) : NULL;
}

GPtrArray *amounts_get_unsummed(struct profile *profile, const uint32_t *metrics, size_t count,
                                const struct selection *selection, struct error *error)
{
    struct database *db = profile->db;
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(release_any);
    g_autofree uint64_t **parts = g_new0(uint64_t *, db->metric_count);
    bool is_part = !selection_is_everything(selection);
    for (size_t i = 0; i < count; i++) {
        struct metric_values *amounts = g_new(struct metric_values, 1);
        uint64_t *part = parts[metrics[i]] = is_part ? g_new0(uint64_t, db->context_count) : NULL;
        *amounts = (struct metric_values){.metric = metrics[i], .own_self = part, .references = 1};
        g_ptr_array_add(all, amounts);
        if (!(amounts->self = part ?: database_self(db, metrics[i], error)))
            return NULL;
    }
    if (count && is_part && !add_part(db, selection, parts, error))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        struct metric_values *amounts = all->pdata[i];
        for (uint32_t context = 0; context < db->context_count; context++)
            amounts->total += amounts->self[context];
    }
    return g_steal_pointer(&all);
}

struct metric_values *metric_values_get(struct profile *profile, uint32_t metric,
                                        const struct selection *selection, struct error *error)
{
    g_autoptr(GPtrArray) one = metric_values_get_each(profile, &metric, 1, selection, error);
    return one ? g_steal_pointer(&one->pdata[0]) : NULL;
}
