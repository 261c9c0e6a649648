#include "common/database/database_walk.h"

#include "common/util/error.h"

struct stream_iteration {
    struct database *db;
    const GArray *streams;
    stream_visitor *visit;
    void *data;
    uint32_t count;
    uint32_t *positions; /* in the list, by node */
    uint32_t *starts;    /* for each node, and one more: where its positions begin */
    int failed;
    struct error *error; /* the caller's, set by the first thread that fails */
};

/* What one thread keeps from stream to stream. */
struct stream_cursor {
    struct node_reader *reader;
    uint32_t node;
    struct buffer scratch;
};

static uint32_t stream_at(const struct stream_iteration *walk, uint32_t position)
{
    return walk->streams ? g_array_index(walk->streams, uint32_t, position) : position;
}

static uint32_t node_at(const struct stream_iteration *walk, uint32_t position)
{
    return walk->db->ranks[walk->db->streams[stream_at(walk, position)].rank].node;
}

static void walk_begin(struct stream_iteration *walk)
{
    walk->count = walk->streams ? walk->streams->len : walk->db->stream_count;
    walk->positions = g_new(uint32_t, walk->count);
    walk->starts = g_new0(uint32_t, walk->db->node_count + 1);
    for (uint32_t position = 0; position < walk->count; position++)
        walk->starts[node_at(walk, position)]++;
    for (uint32_t node = 0; node < walk->db->node_count; node++)
        walk->starts[node + 1] += walk->starts[node];
    for (uint32_t position = walk->count; position--;)
        walk->positions[--walk->starts[node_at(walk, position)]] = position;
}

static bool walk_end(struct stream_iteration *walk)
{
    g_free(walk->positions);
    g_free(walk->starts);
    return !walk->failed;
}

static bool has_failed(struct stream_iteration *walk)
{
    return g_atomic_int_get(&walk->failed);
}

static void record_first_error(struct stream_iteration *walk, const struct error *error)
{
    if (error->code && g_atomic_int_compare_and_exchange(&walk->failed, false, true))
        error_copy(walk->error, error);
}

static void visit_one(struct stream_iteration *walk, struct stream_cursor *walker,
                      uint32_t position, struct buffer *out)
{
    struct error error;
    error_clear(&error);
    if (!walker->reader || walker->node != node_at(walk, position)) {
        node_reader_close(walker->reader);
        walker->node = node_at(walk, position);
        walker->reader = node_reader_open(walk->db, walker->node, &error);
    }
    struct stream_visit visit = {walker->reader, stream_at(walk, position), position,
                                 &walker->scratch, out};
    if (walker->reader && walk->visit(&visit, walk->data, &error) && out && out->failed)
        error_set(&error, ENOMEM, "out of memory");
    record_first_error(walk, &error);
}

static void walker_clear(struct stream_cursor *walker)
{
    node_reader_close(walker->reader);
    buffer_free(&walker->scratch);
}

bool database_visit_streams(struct database *db, const GArray *streams, stream_visitor *visit,
                            void *data, struct error *error)
{
    struct stream_iteration walk = {db, streams, visit, .data = data, .error = error};
    walk_begin(&walk);
#pragma omp parallel for schedule(dynamic) if (db->node_count > 1)
    for (uint32_t node = 0; node < db->node_count; node++) {
        struct stream_cursor walker = {0};
        for (uint32_t i = walk.starts[node]; i < walk.starts[node + 1] && !has_failed(&walk); i++)
            visit_one(&walk, &walker, walk.positions[i], NULL);
        walker_clear(&walker);
    }
    return walk_end(&walk);
}

bool database_visit_in_order(struct database *db, const GArray *streams, stream_visitor *visit,
                             const struct stream_delivery *delivery, void *data,
                             struct error *error)
{
    struct stream_iteration walk = {db, streams, visit, .data = data, .error = error};
    walk_begin(&walk);
#pragma omp parallel num_threads(delivery->thread_count)
    {
        struct stream_cursor walker = {0};
        g_autofree struct buffer *batch = g_new0(struct buffer, delivery->batch_size);
#pragma omp for ordered schedule(dynamic)
        for (uint32_t first = 0; first < walk.count; first += delivery->batch_size) {
            uint32_t count = MIN(delivery->batch_size, walk.count - first);
            for (uint32_t i = 0; i < count && !has_failed(&walk); i++)
                visit_one(&walk, &walker, walk.positions[first + i], &batch[i]);
#pragma omp ordered
            for (uint32_t i = 0; i < count && !has_failed(&walk); i++) {
                struct error own;
                error_clear(&own);
                delivery->deliver(stream_at(&walk, walk.positions[first + i]), &batch[i], data,
                                  &own);
                record_first_error(&walk, &own);
                batch[i].size = 0;
            }
        }
        for (uint32_t i = 0; i < delivery->batch_size; i++)
            buffer_free(&batch[i]);
        walker_clear(&walker);
    }
    return walk_end(&walk);
}
