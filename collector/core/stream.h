/* Writes one stream's record and values into the arena. One thread uses it at a time. */
#pragma once

#include "common/format/arena.h"

struct stream {
    struct arena_stream *record;
    struct arena_values *values;
    struct arena_points *timeline, *trace;
    /* Private copies, since the program can overwrite those in the arena. */
    uint32_t value_capacity, timeline_capacity, trace_capacity;
    uint32_t timeline_count;
    uint64_t resolution; /* the timeline says where the thread was at each multiple of this */

    /* A pooled stream has no timeline, and starts with the times of the threads before. */
    bool is_pooled;
    uint64_t earlier_user_time, earlier_system_time;

    struct call_state *call_state;       /* see collector/adapters/api.c */
    struct arena_stream *counter_stream; /* `record`, or that of the short threads */
    arena_offset spare_counter;
    uint32_t spare_counters, counter_count;
    struct record_ring {
        struct arena_points *words; /* the newest ring of the chain */
        uint32_t capacity;
    } events, timed;
};

/* Starts a stream, in its old record if that was given up, or for a pooled process in one of the
 * pool's. False if there is no room. */
bool stream_open(struct stream *stream, enum stream_kind kind, uint32_t number, uint64_t start);
/* Goes on in a record of its own, once the process has left the pool. A sample may call this. */
bool stream_leave_pool(struct stream *stream, uint32_t number, uint64_t start);
/* Marks a stream that holds nothing as unused, so that the next thread can have its record. */
void stream_give_up(struct stream *stream);

/* False if there was no room. */
bool stream_add(struct stream *stream, uint32_t context, uint32_t metric, uint64_t amount);

/* Zeroed space in the arena. NULL, and a note for the user, if there is none. */
void *stream_allocate(size_t size, arena_offset *offset);

/* Only one thread writes a stream, so this needs no locked instruction. */
static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_release);
}
