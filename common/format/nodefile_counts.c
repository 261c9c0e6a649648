/* The payloads of what is counted: counters, and the events of MPI. */
#include "common/format/nodefile_format.h"

void counters_encode(struct buffer *out, const struct node_counter *counters, size_t count)
{
    AUTO_BUFFER record = {0};
    for (const struct node_counter *counter = counters; counter < counters + count; counter++) {
        buffer_put_varint(&record, counter->kind);
        buffer_put_varint(&record, counter->context);
        buffer_put_varint(&record, counter->key);
        buffer_put_string(&record, counter->name);
        int length = COUNTER_AMOUNTS;
        while (length && !counter->amounts[length - 1])
            length--;
        for (int i = 0; i < length; i++)
            buffer_put_varint(&record, counter->amounts[i]);
        buffer_put_record(out, &record);
    }
}

bool counters_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out)
{
    while (cursor_left(&payload)) {
        struct cursor record = cursor_record(&payload);
        struct node_counter counter = {.kind = cursor_below(&record, INT32_MAX)};
        counter.context = cursor_below(&record, tables->context_count);
        counter.key = cursor_varint(&record);
        counter.name = cursor_string(&record);
        for (int i = 0; i < COUNTER_AMOUNTS && cursor_left(&record); i++)
            counter.amounts[i] = cursor_varint(&record);
        if (record.failed)
            return false;
        buffer_put(out, &counter, sizeof counter);
    }
    return true;
}

enum { KINDS, TIMES, AMOUNTS, SUBJECTS, TAGS, SEQUENCES, COMMUNICATORS, COLUMN_COUNT };

void mpi_events_encode(struct buffer *out, const struct mpi_event *events, size_t count)
{
    struct buffer columns[COLUMN_COUNT] = {0};
    uint64_t time = 0;
    uint32_t sequence = 0;
    for (const struct mpi_event *event = events; event < events + count; event++) {
        buffer_put_varint(&columns[KINDS], event->kind);
        buffer_put_varint(&columns[TIMES], event->time - time);
        buffer_put_varint(&columns[AMOUNTS], event->amount);
        buffer_put_varint(&columns[SUBJECTS], event->subject);
        time = event->time;
        if (event->kind == EVENT_CALL)
            continue;
        buffer_put_varint(&columns[COMMUNICATORS], event->communicator);
        buffer_put_varint(&columns[TAGS], event->tag);
        buffer_put_signed(&columns[SEQUENCES], (int32_t)(event->sequence - sequence));
        sequence = event->sequence;
    }
    for (int i = 0; i < COLUMN_COUNT; i++) {
        buffer_put_record(out, &columns[i]);
        buffer_free(&columns[i]);
    }
}

bool mpi_events_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out)
{
    struct cursor columns[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++)
        columns[i] = cursor_record(&payload);
    if (!buffer_reserve(out, (cursor_left(&columns[KINDS]) + 1) * sizeof(struct mpi_event)))
        return false;
    struct mpi_event *events = (struct mpi_event *)out->data;
    size_t kept = out->size / sizeof *events;
    uint64_t time = 0;
    uint32_t communicator = 0, tag = 0, sequence = 0;
    while (cursor_left(&columns[KINDS])) {
        uint64_t kind = cursor_varint(&columns[KINDS]), amount = cursor_varint(&columns[AMOUNTS]);
        uint32_t subject = cursor_below(&columns[SUBJECTS],
                                        kind == EVENT_CALL ? tables->context_count : UINT64_MAX);
        time += cursor_varint(&columns[TIMES]);
        if (kind != EVENT_CALL) {
            communicator = cursor_varint(&columns[COMMUNICATORS]);
            tag = cursor_varint(&columns[TAGS]);
            sequence += cursor_change(&columns[SEQUENCES]);
        }
        if (kind < EVENT_KINDS && (!kept || time >= events[kept - 1].time))
            events[kept++] =
                (struct mpi_event){time, amount, kind, communicator, subject, tag, sequence};
    }
    out->size = kept * sizeof *events;
    for (int i = 0; i < COLUMN_COUNT; i++)
        payload.failed |= columns[i].failed;
    return !payload.failed;
}

uint64_t mpi_events_start(struct cursor payload)
{
    struct cursor kinds = cursor_record(&payload), times = cursor_record(&payload);
    for (uint64_t time = 0; cursor_left(&kinds);) {
        time += cursor_varint(&times);
        if (cursor_varint(&kinds) == EVENT_CALL)
            return time;
    }
    return UINT64_MAX;
}
