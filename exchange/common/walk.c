#include "exchange/common/walk.h"

#include <omp.h>

#include "common/database/database_walk.h"
#include "common/format/nodefile.h"
#include "common/util/error.h"
#include "view/query/counted.h"

enum { MAX_THREADS = 8, SAMPLES_PER_BATCH = 1 << 14, MAX_STREAMS_PER_BATCH = 256 };

struct exporter {
    const struct database *db;
    const struct stream_walk *walk;
};

int export_thread_count(void)
{
    return MIN(omp_get_max_threads(), MAX_THREADS);
}

static uint32_t batch_size(const struct database *db)
{
    uint64_t samples = 0;
    for (uint32_t metric = 0; metric < db->metric_count; metric++)
        samples += db->metrics[metric].samples;
    /* The number of samples does not bound the number of MPI's events. */
    if (db->traced && counted_has_family(db, ADAPTER_MPI))
        return 1;
    /* What was imported has no count of samples, but may have long traces. */
    uint64_t each = samples ? samples / MAX(db->stream_count, 1) : SAMPLES_PER_BATCH;
    return CLAMP(SAMPLES_PER_BATCH / (each ?: 1), 1, MAX_STREAMS_PER_BATCH);
}

static bool convert(const struct stream_visit *visit, void *data, struct error *error)
{
    const struct exporter *exporter = data;
    const struct stream_walk *walk = exporter->walk;
    AUTO_BUFFER values = {0};
    struct buffer *points = visit->scratch;
    if ((walk->want_values && !node_reader_values(visit->reader, visit->stream, &values, error)) ||
        !node_reader_points(visit->reader, visit->stream, walk->want_trace, points, error))
        return false;
    const struct buffer none = {0};
    const struct buffer *events =
        walk->want_trace ? node_reader_events(visit->reader, visit->stream, error) : &none;
    if (!events)
        return false;
    values_sort_by_context(&values);
    struct stream_data stream = {
        .values = (struct value *)values.data,
        .value_count = values.size / sizeof(struct value),
        .start = exporter->db->streams[visit->stream].start,
        .points = (struct point *)points->data,
        .point_count = points->size / sizeof(struct point),
        .events = (struct mpi_event *)events->data,
        .event_count = events->size / sizeof(struct mpi_event),
    };
    if (stream.point_count)
        stream.start = MIN(stream.start, stream.points[0].time);
    if (values.failed)
        return error_set(error, ENOMEM, "out of memory");
    walk->convert(walk->state, &stream, visit->out);
    return true;
}

static bool deliver(uint32_t stream, const struct buffer *converted, void *data,
                    struct error *error)
{
    const struct stream_walk *walk = ((const struct exporter *)data)->walk;
    return walk->deliver(walk->state, stream, converted, error);
}

bool export_walk_streams(struct database *db, const struct stream_walk *walk, struct error *error)
{
    struct stream_delivery delivery = {deliver, batch_size(db), export_thread_count()};
    return database_visit_in_order(db, walk->streams, convert, &delivery,
                                   &(struct exporter){db, walk}, error);
}
