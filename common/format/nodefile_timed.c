/* The payload of a block of timed records. */
#include "common/format/nodefile_format.h"

#include <stdlib.h>
#include <string.h>

enum { KINDS, STARTS, DURATIONS, CONTEXTS, CORRELATIONS, PAYLOADS, COLUMN_COUNT };

void timed_encode(struct buffer *out, const struct timed_record *records, size_t count)
{
    struct buffer columns[COLUMN_COUNT] = {0};
    struct timed_record last = {0};
    for (const struct timed_record *record = records; record < records + count; last = *record++) {
        buffer_put_varint(&columns[KINDS], record->kind);
        buffer_put_signed(&columns[STARTS], (int64_t)(record->start - last.start));
        buffer_put_varint(&columns[DURATIONS], record->duration);
        buffer_put_varint(&columns[CONTEXTS], record->context);
        buffer_put_signed(&columns[CORRELATIONS],
                          (int64_t)(record->correlation - last.correlation));
        for (int i = 0; i < TIMED_PAYLOAD_WORDS; i++)
            buffer_put_varint(&columns[PAYLOADS], record->payload[i]);
    }
    for (int i = 0; i < COLUMN_COUNT; i++) {
        buffer_put_record(out, &columns[i]);
        buffer_free(&columns[i]);
    }
}

bool timed_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out)
{
    struct cursor columns[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++)
        columns[i] = cursor_record(&payload);
    for (struct timed_record record = {0};
         cursor_left(&columns[KINDS]) && !columns[PAYLOADS].failed;) {
        record.kind = cursor_varint(&columns[KINDS]);
        record.start += cursor_signed(&columns[STARTS]);
        record.duration = cursor_varint(&columns[DURATIONS]);
        record.context = cursor_below(&columns[CONTEXTS], tables->context_count);
        record.correlation += cursor_signed(&columns[CORRELATIONS]);
        for (int i = 0; i < TIMED_PAYLOAD_WORDS; i++)
            record.payload[i] = cursor_varint(&columns[PAYLOADS]);
        buffer_put(out, &record, sizeof record);
    }
    for (int i = 0; i < COLUMN_COUNT; i++)
        payload.failed |= columns[i].failed;
    return !payload.failed && !out->failed;
}

static int compare_records(const void *left, const void *right)
{
    const struct timed_record *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->duration != b->duration)
        return a->duration > b->duration ? -1 : 1;
    return memcmp(a, b, sizeof *a);
}

void timed_sort_unique(struct buffer *buffer)
{
    struct timed_record *records = (struct timed_record *)buffer->data;
    size_t count = buffer->size / sizeof *records, kept = 0;
    if (count)
        qsort(records, count, sizeof *records, compare_records);
    for (size_t i = 0; i < count; i++)
        if (!kept || compare_records(&records[kept - 1], &records[i]) != 0)
            records[kept++] = records[i];
    buffer->size = kept * sizeof *records;
}
