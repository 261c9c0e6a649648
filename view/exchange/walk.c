#include "view/exchange/walk.h"

#include <omp.h>
#include <stdatomic.h>

#include "common/error.h"
#include "common/nodefile.h"
#include "view/counted.h"

enum { MOST_THREADS = 8, SAMPLES_PER_BATCH = 1 << 14, MOST_STREAMS_PER_BATCH = 256 };

/* One thread's own. */
struct walker {
    struct database *db;
    const struct stream_walk *walk;
    struct node_reader *reader;
    uint32_t node;
    struct buffer values, points;
    struct buffer batch[MOST_STREAMS_PER_BATCH];
};

int walk_thread_count(void)
{
    return MIN(omp_get_max_threads(), MOST_THREADS);
}

static uint32_t node_of(const struct database *db, uint32_t stream)
{
    return db->ranks[db->streams[stream].rank].node;
}

static int compare_by_node(gconstpointer left, gconstpointer right, gpointer db)
{
    uint32_t a = node_of(db, *(const uint32_t *)left), b = node_of(db, *(const uint32_t *)right);
    return (a > b) - (a < b);
}

static uint32_t *streams_by_node(struct database *db, const GArray *streams, uint32_t count)
{
    uint32_t *order = g_new(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        order[i] = streams ? g_array_index(streams, uint32_t, i) : i;
    g_qsort_with_data(order, (int)count, sizeof *order, compare_by_node, db);
    return order;
}

static uint32_t batch_size(const struct database *db)
{
    uint64_t samples = 0;
    for (uint32_t metric = 0; metric < db->metric_count; metric++)
        samples += db->metrics[metric].samples;
    /* The calls of MPI are no samples, and may be any number. */
    if (db->traced && has_counts(db, FAMILY_MPI))
        return 1;
    /* What was imported has no count of samples, but may have long traces. */
    uint64_t each = samples ? samples / MAX(db->stream_count, 1) : SAMPLES_PER_BATCH;
    return CLAMP(SAMPLES_PER_BATCH / (each ?: 1), 1, MOST_STREAMS_PER_BATCH);
}

static bool read_stream(struct walker *walker, uint32_t stream, GError **error)
{
    const struct stream_walk *walk = walker->walk;
    if (!walker->reader || walker->node != node_of(walker->db, stream)) {
        g_clear_pointer(&walker->reader, node_reader_close);
        walker->node = node_of(walker->db, stream);
        walker->reader = node_reader_open(walker->db, walker->node, error);
    }
    return walker->reader &&
           (!walk->want_values ||
            node_reader_values(walker->reader, stream, &walker->values, error)) &&
           (!walk->want_points ||
            node_reader_points(walker->reader, stream, walk->want_trace, &walker->points, error));
}

static bool convert_stream(struct walker *walker, uint32_t stream, struct buffer *out,
                           GError **error)
{
    if (!read_stream(walker, stream, error))
        return false;
    values_sort_by_context(&walker->values);
    struct stream_data data = {
        .index = stream,
        .values = (struct value *)walker->values.data,
        .value_count = walker->values.size / sizeof(struct value),
        .start = walker->db->streams[stream].start,
        .points = (struct point *)walker->points.data,
        .point_count = walker->points.size / sizeof(struct point),
    };
    if (walker->walk->want_points && walker->walk->want_trace) {
        const struct buffer *events = node_reader_events(walker->reader, stream, error);
        if (!events)
            return false;
        data.events = (const struct mpi_event *)events->data;
        data.event_count = events->size / sizeof *data.events;
    }
    if (data.point_count)
        data.start = MIN(data.start, data.points[0].time);
    out->size = 0;
    walker->walk->convert(walker->walk->state, &data, out);
    return !(walker->values.failed || out->failed) || error_set(error, "out of memory");
}

static void walker_clear(struct walker *walker)
{
    g_clear_pointer(&walker->reader, node_reader_close);
    buffer_free(&walker->values);
    buffer_free(&walker->points);
    for (size_t i = 0; i < MOST_STREAMS_PER_BATCH; i++)
        buffer_free(&walker->batch[i]);
}

bool walk_streams(struct database *db, const struct stream_walk *walk, GError **error)
{
    uint32_t count = walk->streams ? walk->streams->len : db->stream_count;
    g_autofree uint32_t *order = streams_by_node(db, walk->streams, count);
    uint32_t step = batch_size(db);
    GError *first_error = NULL;
    atomic_bool failed = false;
#pragma omp parallel num_threads(walk_thread_count())
    {
        struct walker walker = {.db = db, .walk = walk};
#pragma omp for ordered schedule(dynamic)
        for (uint32_t first = 0; first < count; first += step) {
            g_autoptr(GError) own_error = NULL;
            uint32_t end = MIN(first + step, count);
            for (uint32_t i = first; i < end && !own_error && !failed; i++)
                convert_stream(&walker, order[i], &walker.batch[i - first], &own_error);
#pragma omp ordered
            if (!failed) {
                for (uint32_t i = first; i < end && !own_error; i++)
                    walk->deliver(walk->state, order[i], &walker.batch[i - first], &own_error);
                first_error = g_steal_pointer(&own_error);
                failed = first_error != NULL;
            }
        }
        walker_clear(&walker);
    }
    if (first_error)
        g_propagate_error(error, first_error);
    return !first_error;
}
