/* Reads what an open node file decodes only when asked: contexts, values and points. */
#include "common/format/nodefile_format.h"

#include <string.h>

#include "common/util/error.h"

typedef bool decoder(struct cursor payload, const struct node_tables *tables, struct buffer *out);

static bool check_memory(const struct node_file *file, const struct buffer *out,
                         struct error *error)
{
    return !out->failed ||
           error_set(error, ENOMEM, "cannot read %s: out of memory", file->blocks.name);
}

static bool decode_block(const struct node_file *file, const struct block *block, decoder *decode,
                         struct buffer *payload, struct buffer *out, struct error *error)
{
    if (!block_file_read(&file->blocks, block, payload, error))
        return false;
    return decode(cursor_over(payload->data, payload->size), &file->tables, out) ||
           (check_memory(file, out, error) &&
            block_file_invalid(&file->blocks, block->type, block->key, error));
}

static bool decode_blocks(const struct node_file *file, const struct block *blocks, size_t count,
                          decoder *decode, struct buffer *out, struct error *error)
{
    AUTO_BUFFER payload = {0};
    out->size = 0;
    for (size_t i = 0; i < count; i++)
        if (!decode_block(file, &blocks[i], decode, &payload, out, error))
            return false;
    return true;
}

bool node_file_contexts(const struct node_file *file, struct buffer *out, struct error *error)
{
    size_t count;
    const struct block *blocks = block_file_all(&file->blocks, NODE_CONTEXTS, &count);
    if (!decode_blocks(file, blocks, count, contexts_decode, out, error))
        return false;
    return out->size == file->tables.context_count * sizeof(struct node_context) ||
           block_file_invalid(&file->blocks, NODE_CONTEXTS, 0, error);
}

/* Adds to the value of the same context and metric, or makes one in its place in the order. */
static void add_value(struct buffer *out, struct value extra)
{
    if (!buffer_reserve(out, sizeof extra))
        return;
    struct value *at = (struct value *)out->data, *end = at + out->size / sizeof extra;
    while (at < end &&
           (at->metric != extra.metric ? at->metric < extra.metric : at->context < extra.context))
        at++;
    if (at < end && at->metric == extra.metric && at->context == extra.context) {
        at->amount += extra.amount;
        return;
    }
    memmove(at + 1, at, (end - at) * sizeof extra);
    *at = extra;
    out->size += sizeof extra;
}

bool node_file_values(const struct node_file *file, uint32_t stream, struct buffer *out,
                      struct error *error)
{
    const struct node_stream *record = &file->tables.streams[stream];
    size_t count;
    const struct block *blocks = block_file_find(&file->blocks, NODE_VALUES, record->id, &count);
    if (!decode_blocks(file, blocks, count, values_decode, out, error))
        return false;
    if (count > 1)
        values_sort_unique(out);
    if (record->pending.amount)
        add_value(out, record->pending);
    return check_memory(file, out, error);
}

bool node_file_timeline(const struct node_file *file, uint32_t stream, struct buffer *out,
                        struct error *error)
{
    uint32_t id = file->tables.streams[stream].id;
    size_t chunk_count, line_count;
    const struct block *chunks = block_file_find(&file->blocks, NODE_TRACE, id, &chunk_count);
    const struct block *lines = block_file_find(&file->blocks, NODE_TIMELINE, id, &line_count);
    if (!lines)
        return decode_blocks(file, chunks, chunk_count, points_decode, out, error);
    return decode_blocks(file, &lines[line_count - 1], 1, points_decode, out, error);
}

/* Blocks whose items come in order of time, and begin with that time. */
struct timed_blocks {
    uint32_t type;
    decoder *decode;
    uint64_t (*start)(struct cursor payload);
    size_t item_size;
};

static bool decode_window(const struct node_file *file, uint32_t stream, struct timed_blocks timed,
                          struct time_window window, struct buffer *out, struct error *error)
{
    AUTO_BUFFER payload = {0};
    size_t count, first = 0;
    const struct block *blocks =
        block_file_find(&file->blocks, timed.type, file->tables.streams[stream].id, &count);
    for (size_t end = window.from ? count : 0; end > first + 1;) {
        size_t middle = first + (end - first) / 2;
        if (!block_file_read(&file->blocks, &blocks[middle], &payload, error))
            return false;
        *(timed.start(cursor_over(payload.data, payload.size)) < window.from ? &first : &end) =
            middle;
    }
    out->size = 0;
    for (uint64_t reached = 0; first < count && reached <= window.to; first++) {
        if (!decode_block(file, &blocks[first], timed.decode, &payload, out, error))
            return false;
        if (out->size)
            memcpy(&reached, out->data + out->size - timed.item_size, sizeof reached);
    }
    return true;
}

bool node_file_trace(const struct node_file *file, uint32_t stream, struct time_window window,
                     struct buffer *out, struct error *error)
{
    const struct timed_blocks trace = {NODE_TRACE, points_decode, points_start,
                                       sizeof(struct point)};
    if (!block_file_find(&file->blocks, NODE_TRACE, file->tables.streams[stream].id, NULL))
        return node_file_timeline(file, stream, out, error);
    return decode_window(file, stream, trace, window, out, error);
}

bool node_file_counters(const struct node_file *file, uint32_t stream, struct buffer *out,
                        struct buffer *text, struct error *error)
{
    size_t count;
    const struct block *blocks =
        block_file_find(&file->blocks, NODE_COUNTERS, file->tables.streams[stream].id, &count);
    out->size = 0;
    if (!blocks)
        return true;
    if (!block_file_read(&file->blocks, &blocks[count - 1], text, error))
        return false;
    if (!counters_decode(cursor_over(text->data, text->size), &file->tables, out))
        return block_file_invalid(&file->blocks, NODE_COUNTERS, blocks->key, error);
    return check_memory(file, out, error);
}

bool node_file_events(const struct node_file *file, uint32_t stream, struct time_window window,
                      struct buffer *out, struct error *error)
{
    const struct timed_blocks events = {NODE_EVENTS, mpi_events_decode, mpi_events_start,
                                        sizeof(struct mpi_event)};
    return decode_window(file, stream, events, window, out, error);
}

bool node_file_timed(const struct node_file *file, uint32_t stream, struct time_window window,
                     struct buffer *out, struct error *error)
{
    AUTO_BUFFER payload = {0};
    size_t count, kept = 0;
    const struct block *blocks =
        block_file_find(&file->blocks, NODE_TIMED, file->tables.streams[stream].id, &count);
    out->size = 0;
    /* A record may have arrived late, so any block may hold some of the window. */
    for (size_t b = 0; b < count; b++) {
        if (!decode_block(file, &blocks[b], timed_decode, &payload, out, error))
            return false;
        struct timed_record *records = (struct timed_record *)out->data;
        for (size_t i = kept; i < out->size / sizeof *records; i++)
            if (records[i].start <= window.to &&
                records[i].start + records[i].duration >= window.from)
                records[kept++] = records[i];
        out->size = kept * sizeof *records;
    }
    timed_sort_unique(out);
    return true;
}
