#include "collector/stream.h"

#include <string.h>
#include <sys/param.h>

#include "collector/process.h"
#include "common/counter.h"

enum { FIRST_CAPACITY = 4, GROWTH = 4, TIMELINE_POINTS = 1024, TRACE_SECONDS = 8 };

static void *allocate(size_t size, arena_offset *offset)
{
    *offset = arena_allocate(&process.arena, size);
    if (!*offset)
        process_note_full();
    return arena_at(&process.arena, *offset, size);
}

static void describe(struct arena_stream *record, enum stream_kind kind, uint32_t number,
                     uint64_t start)
{
    record->process = process.offset;
    record->kind = kind;
    record->number = number;
    record->start = start;
    record->wall_charged = start;
    record->end = record->user_time = record->system_time = 0;
    record->queue = (struct arena_queue){0};
    record->thread_count = kind == STREAM_THREAD;
}

static struct arena_stream *add_record(enum stream_kind kind, uint32_t number, uint64_t start,
                                       arena_offset *offset)
{
    struct arena_stream *record = allocate(sizeof *record, offset);
    if (record) {
        describe(record, kind, number, start);
        arena_publish(&process.arena, &process.arena.header->streams, *offset);
    }
    return record;
}

/* A stream that an earlier process did not give back, because it was killed, is free too. */
static struct arena_stream *claim_pooled(uint64_t start)
{
    struct arena *arena = &process.arena;
    struct arena_list *pool = &process.record->pooled_streams;
    struct arena_walk walk = arena_walk(pool);
    struct arena_stream *record;
    uint32_t ours = process.record->claims + 1;
    while ((record = arena_at(arena, arena_pool_next(arena, &walk), sizeof *record)))
        if (atomic_exchange(&record->taken_at, ours) != ours)
            return record;
    arena_offset offset;
    if ((record = add_record(STREAM_SHORT_THREADS, 0, start, &offset))) {
        record->taken_at = ours;
        arena_pool_add(arena, pool, offset);
    }
    return record;
}

static void resume_pooled(struct stream *stream, uint64_t start)
{
    struct arena_stream *record = stream->record;
    const struct arena_values *values = arena_at(&process.arena, record->values, sizeof *values);
    uint32_t capacity = values && powerof2(values->capacity) ? values->capacity : 0;
    stream->values =
        arena_at(&process.arena, record->values, sizeof *values + capacity * sizeof *values->slots);
    stream->value_capacity = stream->values ? capacity : 0;
    stream->is_pooled = true;
    stream->earlier_user_time = record->user_time;
    stream->earlier_system_time = record->system_time;
    record->wall_charged = start;
    record->resting_context = ROOT_CONTEXT;
    record->end = 0;
    record->thread_count++;
}

bool stream_open(struct stream *stream, enum stream_kind kind, uint32_t number, uint64_t start)
{
    bool is_pooled = process.record->is_pooled;
    struct arena_stream *record = stream->record;
    if (is_pooled)
        record = claim_pooled(start);
    else if (record && !record->thread_count)
        describe(record, kind, number, start);
    else
        record = add_record(kind, number, start, &(arena_offset){0});
    *stream = (struct stream){
        .record = record, .grain = 1 << ARENA_TICK_SHIFT, .counter = stream->counter};
    if (!record)
        return false;
    if (is_pooled)
        resume_pooled(stream, start);
    counter_add(&record->changes, 1);
    return true;
}

/* The tallies are left alone, since the sample may have interrupted the code that adds one. */
bool stream_leave_pool(struct stream *stream, uint32_t number, uint64_t start)
{
    struct arena_stream *record = add_record(STREAM_THREAD, number, start, &(arena_offset){0});
    if (!record)
        return false;
    stream->record->end = start;
    stream->record->resting_context = ROOT_CONTEXT;
    counter_add(&stream->record->changes, 1);
    stream->record = record;
    stream->values = NULL;
    stream->value_capacity = stream->earlier_user_time = stream->earlier_system_time = 0;
    stream->is_pooled = false;
    return true;
}

void stream_give_up(struct stream *stream)
{
    stream->record->resting_context = ROOT_CONTEXT;
    stream->record->thread_count = 0;
    counter_add(&stream->record->changes, 1);
}

/* The slot that has this key, or else an empty one. NULL in a full table. */
static struct arena_value *find_slot(struct arena_values *values, uint32_t capacity,
                                     uint32_t context, uint32_t metric)
{
    uint32_t hash = (((uint64_t)metric << 32 | context) * 0x9e3779b97f4a7c15) >> 32;
    for (uint32_t probe = 0; probe < capacity; probe++) {
        struct arena_value *slot = &values->slots[(hash + probe) & (capacity - 1)];
        uint32_t held = atomic_load_explicit(&slot->context, memory_order_relaxed);
        if (!held || (held == context && slot->metric == metric))
            return slot;
    }
    return NULL;
}

static void add_to_slot(struct arena_values *values, struct arena_value *slot, struct value value)
{
    if (!atomic_load_explicit(&slot->context, memory_order_relaxed)) {
        values->count++;
        slot->metric = value.metric;
        atomic_store_explicit(&slot->context, value.context, memory_order_release);
    }
    counter_add(&slot->amount, value.amount);
    atomic_store_explicit(&slot->changed, true, memory_order_release);
}

static bool grow_values(struct stream *stream)
{
    uint32_t old_capacity = stream->value_capacity;
    uint32_t capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
    arena_offset offset;
    struct arena_values *values =
        allocate(sizeof *values + capacity * sizeof *values->slots, &offset);
    if (!values)
        return false;
    values->capacity = capacity;
    for (uint32_t i = 0; i < old_capacity; i++) {
        const struct arena_value *old = &stream->values->slots[i];
        struct value value = {old->context, old->metric, old->amount};
        struct arena_value *slot = find_slot(values, capacity, value.context, value.metric);
        if (value.context && slot)
            add_to_slot(values, slot, value);
    }
    stream->values = values;
    stream->value_capacity = capacity;
    stream->record->values = offset;
    return true;
}

bool stream_add(struct stream *stream, uint32_t context, uint32_t metric, uint64_t amount)
{
    struct arena_value *slot = find_slot(stream->values, stream->value_capacity, context, metric);
    bool is_new = !slot || !slot->context;
    if (is_new && (!slot || stream->values->count >= stream->value_capacity / 4 * 3)) {
        if (!grow_values(stream))
            context = process.no_room_context;
        slot = find_slot(stream->values, stream->value_capacity, context, metric);
    }
    if (!slot || !context)
        return false;
    add_to_slot(stream->values, slot, (struct value){context, metric, amount});
    counter_add(&stream->record->changes, 1);
    return true;
}

static struct arena_points *allocate_points(uint32_t capacity, arena_offset *offset)
{
    struct arena_points *points =
        allocate(sizeof *points + capacity * sizeof *points->points, offset);
    if (points)
        points->capacity = capacity;
    return points;
}

/* Keeps a point only if it covers a multiple of the grain, which thins without bias. */
static void place_point(struct stream *stream, struct point point)
{
    _Atomic uint64_t *points = stream->timeline->points;
    uint32_t count = stream->timeline_count;
    struct point last = arena_point_unpack(count ? points[count - 1] : 0);
    point.time &= -stream->grain;
    if (point.time <= MAX(last.time, stream->record->start))
        return;
    count -= count && last.context == point.context;
    atomic_store_explicit(&points[count], arena_point_pack(point), memory_order_relaxed);
    stream->timeline_count = count + 1;
}

static void thin_timeline(struct stream *stream)
{
    while (stream->timeline_count > stream->timeline_capacity / 4 * 3 && stream->grain) {
        uint32_t count = stream->timeline_count;
        stream->grain *= 2;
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
        capacity <= TIMELINE_POINTS ? allocate_points(capacity, &offset) : NULL;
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
    struct arena_points *ring = allocate_points(capacity, &offset);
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

void stream_add_point(struct stream *stream, struct point point)
{
    if (stream->is_pooled)
        return;
    add_to_timeline(stream, point);
    if (process.plan.trace)
        add_to_trace(stream, point);
}

/* Tallies change at every call, so they keep a cache line away from what other threads use. */
static bool take_tallies(struct stream *stream)
{
    enum { MARGIN = 64, FEWEST = 2, MOST = 64 };
    uint32_t count = MIN(MAX(stream->tally_count, FEWEST), MOST);
    if (!allocate(count * sizeof(struct arena_tally) + 2 * MARGIN, &stream->spare_tally))
        return false;
    stream->spare_tally += MARGIN;
    stream->spare_tallies = count;
    return true;
}

static struct arena_tally *find_tally(const struct stream *stream, enum tally_kind kind,
                                      uint32_t context, uint32_t key)
{
    struct arena_walk walk = arena_walk(&stream->tally_keeper->tallies);
    for (struct arena_tally *tally; (tally = arena_next(&process.arena, &walk, sizeof *tally));)
        if (tally->kind == kind && tally->context == context && tally->key == key)
            return tally;
    return NULL;
}

struct arena_tally *stream_add_tally(struct stream *stream, enum tally_kind kind, uint32_t context,
                                     uint32_t key)
{
    struct arena_tally *earlier = stream->is_pooled ? find_tally(stream, kind, context, key) : NULL;
    if (earlier)
        return earlier;
    if (!stream->spare_tallies && !take_tallies(stream))
        return NULL;
    arena_offset offset = stream->spare_tally;
    struct arena_tally *tally = arena_at(&process.arena, offset, sizeof *tally);
    if (tally) {
        stream->spare_tally += sizeof *tally;
        stream->spare_tallies--;
        stream->tally_count++;
        *tally = (struct arena_tally){.kind = kind, .context = context, .key = key};
        arena_publish(&process.arena, &stream->tally_keeper->tallies, offset);
    }
    return tally;
}

/* Events come as fast as the program likes, so half of the heap is kept for the profile. */
static bool grow_events(struct stream *stream)
{
    enum { FIRST_WORDS = 1 << 10, MOST_WORDS = 1 << 20 };
    uint32_t capacity = MAX(GROWTH * stream->event_capacity, FIRST_WORDS);
    uint64_t needed = process.arena.header->heap.used + capacity * sizeof(uint64_t);
    arena_offset offset;
    struct arena_points *ring = capacity <= MOST_WORDS && needed <= process.arena.heap.limit / 2
                                    ? allocate_points(capacity, &offset)
                                    : NULL;
    if (!ring)
        return false;
    *(stream->events ? &stream->events->next : &stream->record->events) = offset;
    stream->events = ring;
    stream->event_capacity = capacity;
    return true;
}

void stream_add_event(struct stream *stream, const struct mpi_event *event)
{
    struct arena_points *ring = stream->events;
    if (stream->is_pooled)
        return;
    if ((!ring || ring->written - ring->drained >= stream->event_capacity) &&
        !grow_events(stream)) {
        process_note("some MPI calls and messages are not on the time line, because they came "
                     "faster than they could be written out; the counts are not affected");
        return;
    }
    ring = stream->events;
    uint64_t first = ring->written & (stream->event_capacity - EVENT_WORDS);
    memcpy((void *)&ring->points[first], event, sizeof *event);
    counter_add(&ring->written, EVENT_WORDS);
}
