#include "collector/core/counters.h"

#include <string.h>
#include <sys/param.h>

#include "collector/core/process.h"
#include "collector/core/stream.h"
#include "collector/core/timeline.h"

/* Counters change at every call, so they keep a cache line away from what other threads use. */
static bool take_counters(struct stream *stream)
{
    enum { MARGIN = 64, MIN_COUNT = 2, MAX_COUNT = 64 };
    uint32_t count = MIN(MAX(stream->counter_count, MIN_COUNT), MAX_COUNT);
    if (!stream_allocate(count * sizeof(struct arena_counter) + 2 * MARGIN, &stream->spare_counter))
        return false;
    stream->spare_counter += MARGIN;
    stream->spare_counters = count;
    return true;
}

static struct arena_counter *find_counter(const struct stream *stream, enum counter_kind kind,
                                          uint32_t context, uint32_t key)
{
    struct arena_walk walk = arena_walk(&stream->counter_keeper->counters);
    for (struct arena_counter *counter;
         (counter = arena_next(&process.arena, &walk, sizeof *counter));)
        if (counter->kind == kind && counter->context == context && counter->key == key)
            return counter;
    return NULL;
}

struct arena_counter *stream_add_counter(struct stream *stream, enum counter_kind kind,
                                         uint32_t context, uint32_t key)
{
    struct arena_counter *earlier =
        stream->is_pooled ? find_counter(stream, kind, context, key) : NULL;
    if (earlier)
        return earlier;
    if (!stream->spare_counters && !take_counters(stream))
        return NULL;
    arena_offset offset = stream->spare_counter;
    struct arena_counter *counter = arena_at(&process.arena, offset, sizeof *counter);
    if (counter) {
        stream->spare_counter += sizeof *counter;
        stream->spare_counters--;
        stream->counter_count++;
        *counter = (struct arena_counter){.kind = kind, .context = context, .key = key};
        arena_publish(&process.arena, &stream->counter_keeper->counters, offset);
    }
    return counter;
}

/* Events come as fast as the program likes, so half of the heap is kept for the profile. */
static bool grow_events(struct stream *stream)
{
    enum { GROWTH = 4, FIRST_WORDS = 1 << 10, MAX_WORDS = 1 << 20 };
    uint32_t capacity = MAX(GROWTH * stream->event_capacity, FIRST_WORDS);
    uint64_t needed = process.arena.header->heap.used + capacity * sizeof(uint64_t);
    arena_offset offset;
    struct arena_points *ring = capacity <= MAX_WORDS && needed <= process.arena.heap.limit / 2
                                    ? timeline_allocate(capacity, &offset)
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
