#include "collector/core/stream.h"

#include <sys/param.h>

#include "collector/core/process.h"
#include "common/util/hash.h"

enum { FIRST_CAPACITY = 4 };

void *stream_allocate(size_t size, arena_offset *offset)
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
    struct arena_stream *record = stream_allocate(sizeof *record, offset);
    if (record) {
        describe(record, kind, number, start);
        arena_publish(&process.arena, &process.arena.header->streams, *offset);
    }
    return record;
}

/* `claims` grows each time that a process takes this pooled process record, and a stream in use has
 * the current number in `taken_at`. So one that a killed process did not give back is free too. */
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
    record->blocked_context = ROOT_CONTEXT;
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
        .record = record, .resolution = 1 << ARENA_TICK_SHIFT, .call_state = stream->call_state};
    if (!record)
        return false;
    if (is_pooled)
        resume_pooled(stream, start);
    counter_add(&record->changes, 1);
    return true;
}

/* The counters are left alone, since the sample may have interrupted the code that adds one. */
bool stream_leave_pool(struct stream *stream, uint32_t number, uint64_t start)
{
    struct arena_stream *record = add_record(STREAM_THREAD, number, start, &(arena_offset){0});
    if (!record)
        return false;
    stream->record->end = start;
    stream->record->blocked_context = ROOT_CONTEXT;
    counter_add(&stream->record->changes, 1);
    stream->record = record;
    stream->values = NULL;
    stream->value_capacity = stream->earlier_user_time = stream->earlier_system_time = 0;
    stream->is_pooled = false;
    return true;
}

void stream_give_up(struct stream *stream)
{
    stream->record->blocked_context = ROOT_CONTEXT;
    stream->record->thread_count = 0;
    counter_add(&stream->record->changes, 1);
}

/* The slot that has this key, or else an empty one. NULL in a full table. */
static struct arena_value *find_slot(struct arena_values *values, uint32_t capacity,
                                     uint32_t context, uint32_t metric)
{
    uint32_t hash = (((uint64_t)metric << 32 | context) * HASH_MULTIPLIER) >> 32;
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
        stream_allocate(sizeof *values + capacity * sizeof *values->slots, &offset);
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
