/* Opens a node file: replays its tables, and turns ids into checked indexes. */
#include "common/format/nodefile_format.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/util/error.h"

/* Bounds the memory for the streams' numbers of samples. It is above 1 because a stream's record
 * has no numbers for the metrics that were added after it was written. */
enum { MAX_COUNTS_PER_BYTE = 16 };
enum { MIN_CONTEXT_SIZE = 3 }; /* bytes */

struct table_row {
    uint32_t id;
    struct cursor record;
};

/* The latest record of each id, in order of id. */
struct table_rows {
    struct table_row *at;
    size_t count;
};

static int compare_ids(const void *left, const void *right)
{
    const struct table_row *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static int compare_rows(const void *left, const void *right)
{
    const struct table_row *a = left, *b = right;
    return compare_ids(a, b) ?: (a->record.at > b->record.at) - (a->record.at < b->record.at);
}

static bool split_rows(struct cursor records, struct table_rows *rows)
{
    struct buffer list = {0};
    bool in_order = true;
    for (struct table_row row = {0}; cursor_left(&records);) {
        uint32_t id = cursor_below(&records, UINT32_MAX);
        in_order &= id >= row.id;
        row = (struct table_row){id, cursor_record(&records)};
        buffer_put(&list, &row, sizeof row);
    }
    rows->at = (struct table_row *)list.data;
    size_t count = list.size / sizeof *rows->at;
    if (records.failed || list.failed || count >= UINT32_MAX)
        return false;
    if (count && !in_order)
        qsort(rows->at, count, sizeof *rows->at, compare_rows);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || rows->at[i].id != rows->at[i + 1].id)
            rows->at[rows->count++] = rows->at[i];
    return true;
}

/* Reads an id, and returns the index of its row. */
static uint32_t take_reference(struct cursor *record, const struct table_rows *rows)
{
    struct table_row wanted = {.id = cursor_below(record, UINT32_MAX)};
    const struct table_row *found =
        rows->count ? bsearch(&wanted, rows->at, rows->count, sizeof wanted, compare_ids) : NULL;
    if (!found)
        cursor_fail(record);
    return found ? found - rows->at : 0;
}

/* The length of an array that is indexed by id, or 0 if too much of it would be unused. */
static uint32_t id_range(const struct table_rows *rows, uint32_t minimum)
{
    uint32_t range = rows->count ? rows->at[rows->count - 1].id + 1 : 0;
    return range - rows->count <= NODE_MAX_UNUSED_IDS ? MAX(range, minimum) : 0;
}

static void take_span(struct cursor *record, uint64_t *start, uint64_t *end, uint64_t outer_end)
{
    *start = cursor_varint(record);
    uint64_t recorded = cursor_varint(record) ?: outer_end;
    *end = MAX(recorded, *start);
}

/* Each parser fills one table, given the rows of all. */

static bool parse_modules(struct node_file *file, const struct table_rows *all)
{
    struct node_tables *tables = &file->tables;
    const struct table_rows *rows = &all[TABLE_MODULES];
    tables->module_count = id_range(rows, NAMED_MODULE + 1);
    tables->modules = calloc(tables->module_count + 1, sizeof *tables->modules);
    if (!tables->module_count || !tables->modules)
        return false;
    for (uint32_t id = 0; id < tables->module_count; id++)
        tables->modules[id] = (struct node_module){"", ""};
    for (size_t i = 0; i < rows->count; i++) {
        struct table_row *row = &rows->at[i];
        if (row->id == NAMED_MODULE)
            return false;
        tables->modules[row->id].path = cursor_string(&row->record);
        tables->modules[row->id].id = cursor_string(&row->record);
    }
    return true;
}

static bool parse_names(struct node_file *file, const struct table_rows *all)
{
    struct node_tables *tables = &file->tables;
    const struct table_rows *rows = &all[TABLE_NAMES];
    tables->name_count = id_range(rows, NAMED_FRAME_END);
    tables->names = calloc(tables->name_count + 1, sizeof *tables->names);
    if (!tables->name_count || !tables->names)
        return false;
    for (uint32_t id = 0; id < tables->name_count; id++)
        tables->names[id] = (struct node_name){.name = "", .file = "", .kind = SCOPE_FUNCTION};
    for (size_t i = 0; i < rows->count; i++) {
        struct table_row *row = &rows->at[i];
        struct node_name *name = &tables->names[row->id];
        name->name = cursor_string(&row->record);
        name->file = cursor_string(&row->record);
        name->line = cursor_varint(&row->record);
        uint64_t kind = cursor_varint(&row->record);
        name->kind = kind > SCOPE_FUNCTION && kind <= SCOPE_LINE ? kind : SCOPE_FUNCTION;
        name->module = cursor_below(&row->record, tables->module_count);
        name->address = cursor_varint(&row->record);
    }
    return true;
}

static bool parse_tasks(struct node_file *file, const struct table_rows *all)
{
    struct node_tables *tables = &file->tables;
    tables->task_count = all[TABLE_TASKS].count;
    tables->tasks = calloc(tables->task_count + 1, sizeof *tables->tasks);
    for (uint32_t i = 0; tables->tasks && i < tables->task_count; i++) {
        struct cursor *record = &all[TABLE_TASKS].at[i].record;
        struct node_task *task = &tables->tasks[i];
        task->rank = cursor_below(record, UINT32_MAX);
        take_span(record, &task->start, &task->end, tables->info.last_seen);
        task->ended = cursor_varint(record) & 1;
        task->wait_status = (int32_t)cursor_signed(record);
        task->binding = cursor_string(record);
        task->command = cursor_string(record);
    }
    return tables->tasks;
}

static bool parse_processes(struct node_file *file, const struct table_rows *all)
{
    struct node_tables *tables = &file->tables;
    tables->process_count = all[TABLE_PROCESSES].count;
    tables->processes = calloc(tables->process_count + 1, sizeof *tables->processes);
    for (uint32_t i = 0; tables->processes && i < tables->process_count; i++) {
        struct cursor *record = &all[TABLE_PROCESSES].at[i].record;
        struct node_process *process = &tables->processes[i];
        process->task = take_reference(record, &all[TABLE_TASKS]);
        take_span(record, &process->start, &process->end, tables->tasks[process->task].end);
        process->pid = (int32_t)cursor_signed(record);
        process->parent_pid = (int32_t)cursor_signed(record);
        process->peak_memory = cursor_varint(record);
        process->program = cursor_string(record);
    }
    return tables->processes;
}

static void parse_stream(struct node_stream *stream, struct cursor *record, uint64_t *samples,
                         const struct node_tables *tables)
{
    take_span(record, &stream->start, &stream->end, tables->processes[stream->process].end);
    uint64_t kind = cursor_varint(record);
    stream->kind = kind <= STREAM_GPU ? kind : STREAM_THREAD;
    stream->number = cursor_varint(record);
    stream->thread_count = cursor_varint(record);
    stream->name = cursor_string(record);
    stream->user_time = cursor_varint(record);
    stream->system_time = cursor_varint(record);
    stream->lost_samples = cursor_varint(record);
    stream->partial_samples = cursor_varint(record);
    stream->pending.amount = cursor_varint(record);
    if (stream->pending.amount) {
        stream->pending.context = cursor_below(record, tables->context_count);
        stream->pending.metric = cursor_below(record, tables->metric_count);
    }
    stream->samples = samples;
    for (uint64_t left = cursor_below(record, tables->metric_count + 1); left; left--)
        *samples++ = cursor_varint(record);
    stream->queued_time = cursor_left(record) ? cursor_varint(record) : 0;
}

static bool parse_streams(struct node_file *file, const struct table_rows *all)
{
    struct node_tables *tables = &file->tables;
    tables->stream_count = all[TABLE_STREAMS].count;
    size_t counts = (size_t)tables->stream_count * tables->metric_count;
    if (counts > file->records[TABLE_STREAMS].size * MAX_COUNTS_PER_BYTE + NODE_MAX_METRICS)
        return false;
    tables->streams = calloc(tables->stream_count + 1, sizeof *tables->streams);
    file->samples = calloc(counts + 1, sizeof *file->samples);
    if (!tables->streams || !file->samples)
        return false;
    for (size_t i = 0; i < tables->stream_count; i++) {
        struct table_row *row = &all[TABLE_STREAMS].at[i];
        struct node_stream *stream = &tables->streams[i];
        stream->id = row->id;
        stream->process = take_reference(&row->record, &all[TABLE_PROCESSES]);
        parse_stream(stream, &row->record, file->samples + i * tables->metric_count, tables);
    }
    return true;
}

static bool parse_notes(struct node_file *file, const struct table_rows *all)
{
    struct node_tables *tables = &file->tables;
    tables->note_count = all[TABLE_NOTES].count;
    tables->notes = calloc(tables->note_count + 1, sizeof *tables->notes);
    for (uint32_t i = 0; tables->notes && i < tables->note_count; i++)
        tables->notes[i] = cursor_string(&all[TABLE_NOTES].at[i].record);
    return tables->notes;
}

static bool read_table(struct node_file *file, enum node_table table, struct table_rows *all,
                       struct error *error)
{
    static bool (*const parsers[TABLE_COUNT])(struct node_file *, const struct table_rows *) = {
        [TABLE_MODULES] = parse_modules, [TABLE_NAMES] = parse_names,
        [TABLE_TASKS] = parse_tasks,     [TABLE_PROCESSES] = parse_processes,
        [TABLE_STREAMS] = parse_streams, [TABLE_NOTES] = parse_notes,
    };
    AUTO_BUFFER payload = {0};
    struct buffer *records = &file->records[table];
    size_t count;
    const struct block *blocks = block_file_all(&file->blocks, node_table_type(table), &count);
    for (size_t i = 0; i < count; i++) {
        if (!block_file_read(&file->blocks, &blocks[i], &payload, error))
            return false;
        buffer_put(records, payload.data, payload.size);
    }
    bool valid = !records->failed &&
                 split_rows(cursor_over(records->data, records->size), &all[table]) &&
                 parsers[table](file, all);
    for (size_t i = 0; i < all[table].count; i++)
        valid &= !all[table].at[i].record.failed;
    return valid || block_file_invalid(&file->blocks, node_table_type(table), 0, error);
}

static bool parse_node(struct cursor record, struct node_info *info)
{
    const char **texts[] = {&info->name,     &info->machine,    &info->processor, &info->run_key,
                            &info->launcher, &info->job,        &info->step,      &info->directory,
                            &info->spec,     &info->environment};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        *texts[i] = cursor_string(&record);
    info->rank_count = cursor_below(&record, UINT32_MAX);
    info->origin = cursor_varint(&record);
    info->clock_offset = cursor_signed(&record);
    info->clock_error = cursor_varint(&record);
    info->last_seen = cursor_varint(&record);
    uint64_t flags = cursor_varint(&record);
    info->traced = flags & INFO_TRACED;
    info->complete = flags & INFO_COMPLETE;
    return !record.failed;
}

static bool parse_metric(struct cursor record, struct metric *metric)
{
    metric->name = cursor_string(&record);
    metric->asked_for = cursor_string(&record);
    uint64_t unit = cursor_varint(&record);
    metric->unit = unit <= UNIT_BYTES ? unit : UNIT_EVENTS;
    metric->period = cursor_varint(&record);
    metric->frequency = cursor_varint(&record);
    metric->scale = cursor_double(&record);
    metric->flags = cursor_left(&record) ? cursor_varint(&record) : 0;
    return !record.failed && scale_is_valid(metric->scale);
}

static bool parse_info(struct node_file *file)
{
    struct node_tables *tables = &file->tables;
    struct cursor payload = cursor_over(file->info.data, file->info.size);
    bool valid = parse_node(cursor_record(&payload), &tables->info);
    tables->metric_count = cursor_below(&payload, NODE_MAX_METRICS + 1);
    tables->metrics = calloc(tables->metric_count + 1, sizeof *tables->metrics);
    valid &= tables->metrics != NULL;
    for (uint32_t i = 0; valid && i < tables->metric_count; i++)
        valid = parse_metric(cursor_record(&payload), &tables->metrics[i]);
    if (valid)
        metrics_derive_flags(tables->metrics, tables->metric_count, sizeof *tables->metrics);
    uint64_t room = block_file_room(&file->blocks, NODE_CONTEXTS) / MIN_CONTEXT_SIZE;
    tables->context_count = cursor_below(&payload, MIN(room, NODE_MAX_CONTEXTS) + 1);
    return valid && tables->context_count;
}

static bool read_info(struct node_file *file, struct error *error)
{
    size_t count;
    const struct block *blocks = block_file_all(&file->blocks, NODE_INFO, &count);
    if (count && !block_file_read(&file->blocks, &blocks[count - 1], &file->info, error))
        return false;
    return parse_info(file) || block_file_invalid(&file->blocks, NODE_INFO, 0, error);
}

struct node_file *node_file_open(const void *data, size_t size, const char *name,
                                 struct error *error)
{
    struct node_file *file = calloc(1, sizeof *file);
    if (!file) {
        error_set_errno(error, "cannot read %s", name);
        return NULL;
    }
    struct table_rows rows[TABLE_COUNT] = {0};
    bool valid = block_file_open(&file->blocks, data, size, NODE_FILE_KIND, name, error) &&
                 read_info(file, error);
    for (enum node_table table = 0; valid && table < TABLE_COUNT; table++)
        valid = read_table(file, table, rows, error);
    for (enum node_table table = 0; table < TABLE_COUNT; table++)
        free(rows[table].at);
    if (valid)
        return file;
    node_file_close(file);
    return NULL;
}

void node_file_close(struct node_file *file)
{
    if (!file)
        return;
    free(file->tables.metrics);
    free(file->tables.modules);
    free(file->tables.names);
    free(file->tables.tasks);
    free(file->tables.processes);
    free(file->tables.streams);
    free(file->tables.notes);
    free(file->samples);
    buffer_free(&file->info);
    for (enum node_table table = 0; table < TABLE_COUNT; table++)
        buffer_free(&file->records[table]);
    block_file_close(&file->blocks);
    free(file);
}

const struct node_tables *node_file_tables(const struct node_file *file)
{
    return &file->tables;
}
