#include "view/query/metric_reader.h"

enum { MAX_CACHED_SELECTIONS = 3 };

struct stream_totals stream_totals_of(const struct database *db, uint32_t metric)
{
    return (struct stream_totals){database_stream_totals(db, metric),
                                  database_stream_mpi(db, metric, IN_MPI_COMMUNICATION),
                                  database_stream_mpi(db, metric, IN_MPI_SETUP)};
}

/* Where the values of one metric are added up. */
struct metric_sums {
    uint64_t *sums;                      /* NULL if the metric is not wanted */
    const struct sparse_index *contexts; /* of the sums; NULL if every context has one */
};

/* `data` has a struct metric_sums for each metric of the database. */
static bool add_values(const struct stream_visit *visit, void *data, struct error *error)
{
    if (!node_reader_values(visit->reader, visit->stream, visit->scratch, error))
        return false;
    const struct value *values = (const struct value *)visit->scratch->data;
    for (size_t i = 0; i < visit->scratch->size / sizeof *values; i++) {
        const struct metric_sums *target = (const struct metric_sums *)data + values[i].metric;
        uint32_t position = target->contexts
                                ? sparse_index_find(target->contexts, values[i].context)
                                : values[i].context;
        if (target->sums && position != SPARSE_ABSENT)
            __atomic_fetch_add(&target->sums[position], values[i].amount, __ATOMIC_RELAXED);
    }
    return true;
}

uint64_t *metric_values_sum_streams(struct database *db, uint32_t metric, const GArray *streams,
                                    struct error *error)
{
    g_autofree struct metric_sums *targets = g_new0(struct metric_sums, db->metric_count);
    g_autofree uint64_t *sums = targets[metric].sums = g_new0(uint64_t, db->context_count);
    return database_visit_streams(db, streams, add_values, targets, error) ? g_steal_pointer(&sums)
                                                                           : NULL;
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

static struct metric_values *read_interval(struct profile *profile, uint32_t metric,
                                           const struct selection *selection, const GArray *streams,
                                           struct error *error)
{
    struct database *db = profile->db;
    uint32_t timeline = profile_timeline_metric(db);
    if (metric != timeline) {
        error_set(error, ENODATA, "the timeline holds only the event %s, so %s has no intervals",
                  db->metrics[timeline].metric.name, db->metrics[metric].metric.name);
        return NULL;
    }
    g_autofree uint64_t *self = g_new0(uint64_t, db->context_count);
    struct interval_sums interval = {db, selection_window(db, selection), self};
    return database_visit_streams(db, streams, add_interval, &interval, error)
               ? metric_values_from_self(profile, metric, self)
               : NULL;
}

/* The profile keeps the reference. */
static struct metric_values *read_whole_run(struct profile *profile, uint32_t metric,
                                            struct error *error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profile->lock);
    if (!profile->whole_run[metric]) {
        g_autofree uint64_t *self = g_new(uint64_t, profile->db->context_count);
        if (database_read_self(profile->db, metric, self, error))
            profile->whole_run[metric] = metric_values_from_self(profile, metric, self);
    }
    return profile->whole_run[metric];
}

/* A stream can only have a value where the whole run has one, so the sums need no more room than
 * the whole run's values. */
static bool read_streams(struct profile *profile, const uint32_t *metrics, size_t count,
                         const GArray *streams, GPtrArray *out, struct error *error)
{
    g_autofree struct metric_sums *targets = g_new0(struct metric_sums, profile->db->metric_count);
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        const struct metric_values *whole = read_whole_run(profile, metrics[i], error);
        if (!whole)
            return false;
        targets[metrics[i]] =
            (struct metric_sums){g_new0(uint64_t, whole->contexts.count), &whole->contexts};
        g_ptr_array_add(owned, targets[metrics[i]].sums);
    }
    if (!database_visit_streams(profile->db, streams, add_values, targets, error))
        return false;
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(
            out, metric_values_from_part(profile->whole_run[metrics[i]], targets[metrics[i]].sums));
    return true;
}

static GPtrArray *values_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)metric_values_unref);
}

static GPtrArray *read_selection(struct profile *profile, const uint32_t *metrics, size_t count,
                                 const struct selection *selection, struct error *error)
{
    g_autoptr(GPtrArray) all = values_array_new();
    g_autoptr(GArray) streams = selection_streams(profile->db, selection, error);
    if (!streams || (!selection->to && !read_streams(profile, metrics, count, streams, all, error)))
        return NULL;
    for (size_t i = 0; selection->to && i < count; i++) {
        struct metric_values *values =
            read_interval(profile, metrics[i], selection, streams, error);
        if (!values)
            return NULL;
        g_ptr_array_add(all, values);
    }
    return g_steal_pointer(&all);
}

static GPtrArray *read_everything(struct profile *profile, const uint32_t *metrics, size_t count,
                                  struct error *error)
{
    g_autoptr(GPtrArray) all = values_array_new();
    for (size_t i = 0; i < count; i++) {
        struct metric_values *values = read_whole_run(profile, metrics[i], error);
        if (!values)
            return NULL;
        g_ptr_array_add(all, metric_values_ref(values));
    }
    return g_steal_pointer(&all);
}

static char *cache_key(const uint32_t *metrics, size_t count, const struct selection *selection)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s/%s/%a/%a", selection->ranks ?: "*", selection->threads ?: "*",
                    selection->from, selection->to);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(key, "/%u", metrics[i]);
    return g_string_free(key, FALSE);
}

static GPtrArray *cache_find(struct profile *profile, const char *key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profile->lock);
    for (GList *link = profile->recent_selections.head; link; link = link->next) {
        struct cached_selection *cached = link->data;
        if (!g_str_equal(cached->key, key))
            continue;
        g_queue_unlink(&profile->recent_selections, link);
        g_queue_push_head_link(&profile->recent_selections, link);
        return g_ptr_array_ref(cached->values);
    }
    return NULL;
}

static void cache_add(struct profile *profile, const char *key, GPtrArray *values)
{
    struct cached_selection *cached = g_new(struct cached_selection, 1);
    *cached = (struct cached_selection){g_strdup(key), g_ptr_array_ref(values)};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profile->lock);
    g_queue_push_head(&profile->recent_selections, cached);
    if (profile->recent_selections.length > MAX_CACHED_SELECTIONS)
        cached_selection_free(g_queue_pop_tail(&profile->recent_selections));
}

GPtrArray *metric_read_each(struct profile *profile, const uint32_t *metrics, size_t count,
                            const struct selection *selection, struct error *error)
{
    if (selection_is_everything(selection))
        return read_everything(profile, metrics, count, error);
    g_autofree char *key = cache_key(metrics, count, selection);
    GPtrArray *values = cache_find(profile, key);
    if (!values && (values = read_selection(profile, metrics, count, selection, error)))
        cache_add(profile, key, values);
    return values;
}

struct metric_values *metric_read(struct profile *profile, uint32_t metric,
                                  const struct selection *selection, struct error *error)
{
    g_autoptr(GPtrArray) one = metric_read_each(profile, &metric, 1, selection, error);
    return one ? metric_values_ref(one->pdata[0]) : NULL;
}
