#include "common/format/nodefile_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/format/nodefile_format.h"
#include "common/util/error.h"
#include "common/util/mapping.h"

enum {
    TABLE_BLOCK_SIZE = 1 << 18,
    ITEMS_PER_BLOCK = 1 << 16,
    /* A chunk of trace of this many bytes gains nothing from being joined to others. */
    LARGE_CHUNK = 1 << 14,
    /* Streams with higher ids get a timeline even where it repeats their trace. */
    COUNTED_STREAMS = 1 << 20,
};

#define UNCOUNTED UINT16_MAX

struct node_writer {
    struct block_writer *blocks;
    char *path;
    struct buffer info; /* the payload, but for the count of contexts */
    struct buffer tables[TABLE_COUNT];
    struct buffer record, payload, values; /* scratch */
    /* A uint16_t for each stream id: the points in its trace, while that is its timeline too. */
    struct buffer trace_lengths;
    uint32_t metric_count, context_count, note_count;
};

/* Moves the scratch record into its table. */
static void put_row(struct node_writer *writer, enum node_table table, uint32_t id)
{
    struct buffer *rows = &writer->tables[table];
    buffer_put_varint(rows, id);
    buffer_put_record(rows, &writer->record);
    if (rows->size >= TABLE_BLOCK_SIZE)
        block_writer_put(writer->blocks, node_table_type(table), 0, rows);
}

struct node_writer *node_writer_create(const char *path, struct error *error)
{
    struct node_writer *writer = calloc(1, sizeof *writer);
    if (writer && (writer->path = strdup(path)))
        writer->blocks = block_writer_create(path, NODE_FILE_KIND, error);
    else
        error_set_errno(error, "cannot write %s", path);
    if (!writer || !writer->blocks) {
        node_writer_free(writer);
        return NULL;
    }
    /* The file names these too, as a reader may be older than some of them. */
    for (enum named_frame frame = FRAME_MAIN_THREAD; frame < NAMED_FRAME_END; frame++)
        node_writer_name(writer, frame, &(struct node_name){.name = named_frame_name(frame)});
    return writer;
}

void node_writer_free(struct node_writer *writer)
{
    if (!writer)
        return;
    block_writer_free(writer->blocks);
    for (enum node_table table = 0; table < TABLE_COUNT; table++)
        buffer_free(&writer->tables[table]);
    buffer_free(&writer->info);
    buffer_free(&writer->record);
    buffer_free(&writer->payload);
    buffer_free(&writer->values);
    buffer_free(&writer->trace_lengths);
    free(writer->path);
    free(writer);
}

void node_writer_info(struct node_writer *writer, const struct node_info *info,
                      const struct metric *metrics, uint32_t metric_count)
{
    struct buffer *record = &writer->record;
    const char *texts[] = {info->name,     info->machine,    info->processor, info->run_key,
                           info->launcher, info->job,        info->step,      info->directory,
                           info->spec,     info->environment};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        buffer_put_string(record, texts[i]);
    buffer_put_varint(record, info->rank_count);
    buffer_put_varint(record, info->origin);
    buffer_put_signed(record, info->clock_offset);
    buffer_put_varint(record, info->clock_error);
    buffer_put_varint(record, info->last_seen);
    buffer_put_varint(record, info->traced * INFO_TRACED | info->complete * INFO_COMPLETE);
    writer->info.size = 0;
    buffer_put_record(&writer->info, record);

    writer->metric_count = metric_count;
    buffer_put_varint(&writer->info, metric_count);
    for (uint32_t i = 0; i < metric_count; i++) {
        buffer_put_string(record, metrics[i].name);
        buffer_put_string(record, metrics[i].asked_for);
        buffer_put_varint(record, metrics[i].unit);
        buffer_put_varint(record, metrics[i].period);
        buffer_put_varint(record, metrics[i].frequency);
        buffer_put_double(record, metrics[i].scale);
        buffer_put_varint(record, metrics[i].flags);
        buffer_put_record(&writer->info, record);
    }
}

void node_writer_module(struct node_writer *writer, uint32_t id, const struct node_module *module)
{
    buffer_put_string(&writer->record, module->path);
    buffer_put_string(&writer->record, module->id);
    put_row(writer, TABLE_MODULES, id);
}

void node_writer_name(struct node_writer *writer, uint32_t id, const struct node_name *name)
{
    buffer_put_string(&writer->record, name->name);
    buffer_put_string(&writer->record, name->file);
    buffer_put_varint(&writer->record, name->line);
    buffer_put_varint(&writer->record, name->kind == SCOPE_ROOT ? SCOPE_FUNCTION : name->kind);
    buffer_put_varint(&writer->record, name->module);
    buffer_put_varint(&writer->record, name->address);
    put_row(writer, TABLE_NAMES, id);
}

void node_writer_note(struct node_writer *writer, const char *text)
{
    buffer_put_string(&writer->record, text);
    put_row(writer, TABLE_NOTES, writer->note_count++);
}

void node_writer_task(struct node_writer *writer, uint32_t id, const struct node_task *task)
{
    struct buffer *record = &writer->record;
    buffer_put_varint(record, task->rank);
    buffer_put_varint(record, task->start);
    buffer_put_varint(record, task->end);
    buffer_put_varint(record, task->ended);
    buffer_put_signed(record, task->wait_status);
    buffer_put_string(record, task->binding);
    buffer_put_string(record, task->command);
    put_row(writer, TABLE_TASKS, id);
}

void node_writer_process(struct node_writer *writer, uint32_t id,
                         const struct node_process *process)
{
    struct buffer *record = &writer->record;
    buffer_put_varint(record, process->task);
    buffer_put_varint(record, process->start);
    buffer_put_varint(record, process->end);
    buffer_put_signed(record, process->pid);
    buffer_put_signed(record, process->parent_pid);
    buffer_put_varint(record, process->peak_memory);
    buffer_put_string(record, process->program);
    put_row(writer, TABLE_PROCESSES, id);
}

void node_writer_stream(struct node_writer *writer, const struct node_stream *stream)
{
    struct buffer *record = &writer->record;
    buffer_put_varint(record, stream->process);
    buffer_put_varint(record, stream->start);
    buffer_put_varint(record, stream->end);
    buffer_put_varint(record, stream->kind);
    buffer_put_varint(record, stream->number);
    buffer_put_varint(record, stream->thread_count);
    buffer_put_string(record, stream->name);
    buffer_put_varint(record, stream->user_time);
    buffer_put_varint(record, stream->system_time);
    buffer_put_varint(record, stream->lost_samples);
    buffer_put_varint(record, stream->partial_samples);
    buffer_put_varint(record, stream->pending.amount);
    if (stream->pending.amount) {
        buffer_put_varint(record, stream->pending.context);
        buffer_put_varint(record, stream->pending.metric);
    }
    buffer_put_varint(record, writer->metric_count);
    for (uint32_t i = 0; i < writer->metric_count; i++)
        buffer_put_varint(record, stream->samples ? stream->samples[i] : 0);
    buffer_put_varint(record, stream->queued_time);
    put_row(writer, TABLE_STREAMS, stream->id);
}

void node_writer_contexts(struct node_writer *writer, uint32_t first,
                          const struct node_context *contexts, uint32_t count)
{
    for (uint32_t done = 0; done < count; done += ITEMS_PER_BLOCK) {
        contexts_encode(&writer->payload, first + done, contexts + done,
                        MIN(count - done, ITEMS_PER_BLOCK));
        block_writer_put(writer->blocks, NODE_CONTEXTS, 0, &writer->payload);
    }
    writer->context_count = MAX(writer->context_count, first + count);
}

void node_writer_values(struct node_writer *writer, uint32_t stream, const struct value *values,
                        size_t count)
{
    if (!count)
        return;
    struct buffer *sorted = &writer->values;
    sorted->size = 0;
    buffer_put(sorted, values, count * sizeof *values);
    values_sort_unique(sorted);
    values_encode(&writer->payload, (struct value *)sorted->data, sorted->size / sizeof *values);
    writer->payload.failed |= sorted->failed;
    block_writer_put(writer->blocks, NODE_VALUES, stream, &writer->payload);
}

/* Adds to the length of a stream's trace, and returns it. Once UNCOUNTED, it stays so. */
static size_t lengthen_trace(struct node_writer *writer, uint32_t stream, size_t added)
{
    struct buffer *lengths = &writer->trace_lengths;
    if (stream >= COUNTED_STREAMS)
        return UNCOUNTED;
    while (lengths->size <= stream * sizeof(uint16_t) && !lengths->failed)
        buffer_put_fixed(lengths, 0, sizeof(uint16_t));
    if (lengths->failed)
        return UNCOUNTED;
    uint16_t *length = (uint16_t *)lengths->data + stream;
    return *length = MIN(*length + added, UNCOUNTED);
}

void node_writer_trace(struct node_writer *writer, uint32_t stream, const struct point *points,
                       size_t count)
{
    for (size_t done = 0; done < count; done += ITEMS_PER_BLOCK) {
        points_encode(&writer->payload, points + done, MIN(count - done, ITEMS_PER_BLOCK));
        block_writer_put(writer->blocks, NODE_TRACE, stream, &writer->payload);
    }
    lengthen_trace(writer, stream, count);
}

void node_writer_timeline(struct node_writer *writer, uint32_t stream, const struct point *points,
                          size_t count)
{
    size_t traced = lengthen_trace(writer, stream, 0);
    if (count <= traced && traced <= NODE_SHORT_TRACE)
        return;
    lengthen_trace(writer, stream, UNCOUNTED);
    points_encode(&writer->payload, points, count);
    block_writer_put(writer->blocks, NODE_TIMELINE, stream, &writer->payload);
}

void node_writer_counters(struct node_writer *writer, uint32_t stream,
                          const struct node_counter *counters, size_t count)
{
    counters_encode(&writer->payload, counters, count);
    block_writer_put(writer->blocks, NODE_COUNTERS, stream, &writer->payload);
}

void node_writer_events(struct node_writer *writer, uint32_t stream, const struct mpi_event *events,
                        size_t count)
{
    for (size_t done = 0; done < count; done += ITEMS_PER_BLOCK) {
        mpi_events_encode(&writer->payload, events + done, MIN(count - done, ITEMS_PER_BLOCK));
        block_writer_put(writer->blocks, NODE_EVENTS, stream, &writer->payload);
    }
}

void node_writer_timed(struct node_writer *writer, uint32_t stream,
                       const struct timed_record *records, size_t count)
{
    for (size_t done = 0; done < count; done += ITEMS_PER_BLOCK) {
        timed_encode(&writer->payload, records + done, MIN(count - done, ITEMS_PER_BLOCK));
        block_writer_put(writer->blocks, NODE_TIMED, stream, &writer->payload);
    }
}

static void copy_blocks(struct node_writer *writer, const struct block_file *old, uint32_t type)
{
    size_t count;
    const struct block *blocks = block_file_all(old, type, &count);
    for (size_t i = 0; i < count; i++)
        block_writer_put_encoded(writer->blocks, blocks[i].encoded, blocks[i].encoded_size);
}

/* Joins each stream's small chunks, and copies large ones as they are. */
static bool carry_chunks(struct node_writer *writer, const struct block_file *old,
                         struct error *error)
{
    const struct node_tables any_context = {.context_count = NODE_MAX_CONTEXTS};
    AUTO_BUFFER payload = {0};
    AUTO_BUFFER points = {0};
    copy_blocks(writer, old, NODE_EVENTS);
    copy_blocks(writer, old, NODE_TIMED);

    size_t count;
    const struct block *chunks = block_file_all(old, NODE_TRACE, &count);
    for (size_t i = 0; i < count; i++) {
        const struct block *chunk = &chunks[i], *next = i + 1 < count ? chunk + 1 : NULL;
        if (chunk->encoded_size >= LARGE_CHUNK) {
            block_writer_put_encoded(writer->blocks, chunk->encoded, chunk->encoded_size);
            lengthen_trace(writer, chunk->key, UNCOUNTED);
            continue;
        }
        if (!block_file_read(old, chunk, &payload, error))
            return false;
        if (!points_decode(cursor_over(payload.data, payload.size), &any_context, &points))
            return block_file_invalid(old, NODE_TRACE, chunk->key, error);
        size_t held = points.size / sizeof(struct point);
        if (!next || next->key != chunk->key || next->encoded_size >= LARGE_CHUNK ||
            held >= ITEMS_PER_BLOCK / 2) {
            node_writer_trace(writer, chunk->key, (struct point *)points.data, held);
            points.size = 0;
        }
    }
    return true;
}

bool node_writer_carry_trace(struct node_writer *writer, struct error *error)
{
    int fd = open(writer->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || error_set_errno(error, "cannot read %s", writer->path);
    struct mapping *mapping = mapping_open(fd, writer->path, MAPPING_LOG);
    bool carried = mapping || error_set_errno(error, "cannot read %s", writer->path);
    close(fd);
    if (!carried)
        return false;

    mapping_begin();
    struct block_file old;
    carried =
        block_file_open(&old, mapping->data, mapping->size, NODE_FILE_KIND, writer->path, error) &&
        carry_chunks(writer, &old, error);
    block_file_close(&old);
    mapping_close(mapping);
    return mapping_check(error) && carried;
}

static void end_checkpoint(struct node_writer *writer)
{
    if (!writer->context_count)
        node_writer_contexts(writer, ROOT_CONTEXT, &(struct node_context){0}, 1);
    for (enum node_table table = 0; table < TABLE_COUNT; table++)
        if (writer->tables[table].size || writer->tables[table].failed)
            block_writer_put(writer->blocks, node_table_type(table), 0, &writer->tables[table]);
    buffer_put(&writer->payload, writer->info.data, writer->info.size);
    buffer_put_varint(&writer->payload, writer->context_count);
    writer->payload.failed |= writer->info.failed;
    block_writer_put(writer->blocks, NODE_INFO, 0, &writer->payload);
}

bool node_writer_commit(struct node_writer *writer, struct error *error)
{
    end_checkpoint(writer);
    return block_writer_commit(writer->blocks, error);
}

bool node_writer_seal(struct node_writer *writer, struct error *error)
{
    end_checkpoint(writer);
    return block_writer_seal(writer->blocks, error);
}

uint64_t node_writer_size(const struct node_writer *writer)
{
    return block_writer_size(writer->blocks);
}
