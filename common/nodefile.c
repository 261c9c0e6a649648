/* Reads what an open node file decodes only when asked: contexts, values and points. */
#include "common/nodefile_format.h"

#include <string.h>

typedef bool decoder(struct cursor payload, const struct node_tables *tables, struct buffer *out);

static bool check_memory(const struct node_file *file, const struct buffer *out,
                         struct failure *failure)
{
    return !out->failed || fail(failure, "cannot read %s: out of memory", file->blocks.name);
}

static bool decode_blocks(const struct node_file *file, const struct block *blocks, size_t count,
                          decoder *decode, struct buffer *out, struct failure *failure)
{
    AUTO_BUFFER payload = {0};
    out->size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!block_file_read(&file->blocks, &blocks[i], &payload, failure))
            return false;
        if (!decode(cursor_over(payload.data, payload.size), &file->tables, out))
            return check_memory(file, out, failure) &&
                   block_file_invalid(&file->blocks, blocks[i].type, blocks[i].key, failure);
    }
    return true;
}

bool node_file_contexts(const struct node_file *file, struct buffer *out, struct failure *failure)
{
    size_t count;
    const struct block *blocks = block_file_all(&file->blocks, NODE_CONTEXTS, &count);
    if (!decode_blocks(file, blocks, count, contexts_decode, out, failure))
        return false;
    return out->size == file->tables.context_count * sizeof(struct node_context) ||
           block_file_invalid(&file->blocks, NODE_CONTEXTS, 0, failure);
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
                      struct failure *failure)
{
    const struct node_stream *record = &file->tables.streams[stream];
    size_t count;
    const struct block *blocks = block_file_find(&file->blocks, NODE_VALUES, record->id, &count);
    if (!decode_blocks(file, blocks, count, values_decode, out, failure))
        return false;
    if (count > 1)
        values_settle(out);
    if (record->unsettled.amount)
        add_value(out, record->unsettled);
    return check_memory(file, out, failure);
}

bool node_file_points(const struct node_file *file, uint32_t stream, bool want_trace,
                      struct buffer *out, struct failure *failure)
{
    uint32_t id = file->tables.streams[stream].id;
    size_t chunk_count, line_count;
    const struct block *chunks = block_file_find(&file->blocks, NODE_TRACE, id, &chunk_count);
    const struct block *lines = block_file_find(&file->blocks, NODE_TIMELINE, id, &line_count);
    if (!lines || (want_trace && chunks))
        return decode_blocks(file, chunks, chunk_count, points_decode, out, failure);
    return decode_blocks(file, &lines[line_count - 1], 1, points_decode, out, failure);
}

bool node_file_tallies(const struct node_file *file, uint32_t stream, struct buffer *out,
                       struct buffer *text, struct failure *failure)
{
    size_t count;
    const struct block *blocks =
        block_file_find(&file->blocks, NODE_TALLIES, file->tables.streams[stream].id, &count);
    out->size = 0;
    if (!blocks)
        return true;
    if (!block_file_read(&file->blocks, &blocks[count - 1], text, failure))
        return false;
    if (!tallies_decode(cursor_over(text->data, text->size), &file->tables, out))
        return block_file_invalid(&file->blocks, NODE_TALLIES, blocks->key, failure);
    return check_memory(file, out, failure);
}

bool node_file_events(const struct node_file *file, uint32_t stream, struct buffer *out,
                      struct failure *failure)
{
    size_t count;
    const struct block *blocks =
        block_file_find(&file->blocks, NODE_EVENTS, file->tables.streams[stream].id, &count);
    return decode_blocks(file, blocks, count, events_decode, out, failure);
}
