#include "collector/core/timeline.h"

#include <sys/param.h>

#include "collector/core/process.h"
#include "collector/core/stream.h"
#include "common/events/perf_event.h"

enum { FIRST_CAPACITY = 4, GROWTH = 4, TIMELINE_POINTS = 1024, TRACE_SECONDS = 8 };

struct arena_points *timeline_allocate(uint32_t capacity, arena_offset *offset)
{
    struct arena_points *points =
        stream_allocate(sizeof *points + capacity * sizeof *points->points, offset);
    if (points)
        points->capacity = capacity;
    return points;
}

/* Rounds the point's time down to a multiple of `resolution`, and drops it if that is no later than
 * the last point. Each context thus keeps its fair share of the time. */
static void place_point(struct stream *stream, struct point point)
{
    _Atomic uint64_t *points = stream->timeline->points;
    uint32_t count = stream->timeline_count;
    struct point last = arena_point_unpack(count ? points[count - 1] : 0);
    point.time &= -stream->resolution;
    if (point.time <= MAX(last.time, stream->record->start))
        return;
    count -= count && last.context == point.context;
    atomic_store_explicit(&points[count], arena_point_pack(point), memory_order_relaxed);
    stream->timeline_count = count + 1;
}

static void thin_timeline(struct stream *stream)
{
    while (stream->timeline_count > stream->timeline_capacity / 4 * 3 && stream->resolution) {
        uint32_t count = stream->timeline_count;
        stream->resolution *= 2;
        stream->timeline_count = 0;
        for (uint32_t i = 0; i < count; i++)
            place_point(stream, arena_point_unpack(stream->timeline->points[i]));
    }
}

static bool grow_timeline(struct stream *stream)
{
    uint32_t capacity = MAX(GROWTH * stream->timeline_capacity, FIRST_CAPACITY);
    arena_offset offset;
    struct arena_points *timeline =
        capacity <= TIMELINE_POINTS ? timeline_allocate(capacity, &offset) : NULL;
    if (!timeline)
        return false;
    for (uint32_t i = 0; i < stream->timeline_count; i++)
        atomic_init(&timeline->points[i], stream->timeline->points[i]);
    timeline->written = stream->timeline_count;
    stream->timeline = timeline;
    stream->timeline_capacity = capacity;
    stream->record->timeline = offset;
    return true;
}

static void add_to_timeline(struct stream *stream, struct point point)
{
    if (stream->timeline_count == stream->timeline_capacity && !grow_timeline(stream))
        thin_timeline(stream);
    if (stream->timeline_count == stream->timeline_capacity)
        return;
    place_point(stream, point);
    atomic_store_explicit(&stream->timeline->written, stream->timeline_count, memory_order_release);
}

static bool grow_trace(struct stream *stream)
{
    const struct event *event = &process.plan.events[process.timeline_event];
    uint64_t rate = event_counts_time(event) ? SECOND / timer_period(event)
                                             : (event->frequency ?: HIGHEST_RATE);
    /* A sample can add a second point, for the idle time before it. */
    if (stream->trace_capacity > 2 * (rate + 1) * TRACE_SECONDS)
        return false;
    uint32_t capacity = MAX(GROWTH * stream->trace_capacity, FIRST_CAPACITY);
    arena_offset offset;
    struct arena_points *ring = timeline_allocate(capacity, &offset);
    if (!ring)
        return false;
    *(stream->trace ? &stream->trace->next : &stream->record->trace) = offset;
    stream->trace = ring;
    stream->trace_capacity = capacity;
    return true;
}

static void add_to_trace(struct stream *stream, struct point point)
{
    struct arena_points *ring = stream->trace;
    if ((!ring || ring->written - ring->drained >= stream->trace_capacity) && !grow_trace(stream)) {
        process_note("the trace has gaps, because it could not be written out fast enough; the "
                     "profile is not affected");
        return;
    }
    ring = stream->trace;
    atomic_store_explicit(&ring->points[ring->written & (stream->trace_capacity - 1)],
                          arena_point_pack(point), memory_order_relaxed);
    counter_add(&ring->written, 1);
}

void timeline_add_point(struct stream *stream, struct point point)
{
    if (stream->is_pooled)
        return;
    add_to_timeline(stream, point);
    if (process.plan.trace)
        add_to_trace(stream, point);
}
