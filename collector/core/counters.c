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
    struct arena_walk walk = arena_walk(&stream->counter_stream->counters);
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
        arena_publish(&process.arena, &stream->counter_stream->counters, offset);
    }
    return counter;
}

/* Records come as fast as the program likes, so half of the heap is kept for the profile.
 * `first` is where the stream's record links its first ring. */
static bool ring_grow(struct record_ring *ring, _Atomic arena_offset *first)
{
    enum { GROWTH = 4, FIRST_WORDS = 1 << 10, MAX_WORDS = 1 << 20 };
    uint32_t capacity = MAX(GROWTH * ring->capacity, FIRST_WORDS);
    uint64_t needed = process.arena.header->heap.used + capacity * sizeof(uint64_t);
    arena_offset offset;
    struct arena_points *words = capacity <= MAX_WORDS && needed <= process.arena.heap.limit / 2
                                     ? timeline_allocate(capacity, &offset)
                                     : NULL;
    if (!words)
        return false;
    *(ring->words ? &ring->words->next : first) = offset;
    *ring = (struct record_ring){words, capacity};
    return true;
}

/* Inlined, so that each caller copies a constant size. */
__attribute__((always_inline)) static inline bool
ring_add(struct record_ring *ring, _Atomic arena_offset *first, const void *record, size_t length)
{
    bool is_full = !ring->words || ring->words->written - ring->words->drained >= ring->capacity;
    if (is_full && !ring_grow(ring, first))
        return false;
    struct arena_points *words = ring->words;
    memcpy((void *)&words->points[words->written & (ring->capacity - length)], record,
           length * sizeof(uint64_t));
    counter_add(&words->written, length);
    return true;
}

void stream_add_event(struct stream *stream, const struct mpi_event *event)
{
    if (!stream->is_pooled &&
        !ring_add(&stream->events, &stream->record->events, event, EVENT_WORDS))
        process_note("some MPI calls and messages are not on the time line, because they came "
                     "faster than they could be written out; the counts are not affected");
}

void stream_add_timed(struct stream *stream, const struct timed_record *record)
{
    int saved_errno = errno;
    if (record->context && !stream->is_pooled &&
        !ring_add(&stream->timed, &stream->record->timed, record, TIMED_WORDS))
        process_note("some timed records are not in the trace, because they came faster than they "
                     "could be written out; the counts are not affected");
    errno = saved_errno;
}
