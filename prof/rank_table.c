#include "prof/rank_table.h"

#include <stdlib.h>

#include "common/database/database_format.h"

static uint32_t rank_of(const struct node_tables *tables, uint32_t stream)
{
    return tables->tasks[tables->processes[tables->streams[stream].process].task].rank;
}

struct stream_order {
    const struct node_tables *tables;
    const uint64_t *busy; /* each process's CPU time */
};

/* By rank; then the busiest process first; then as the process numbered them. */
static int compare_streams(const void *a, const void *b, void *data)
{
    const struct stream_order *order = data;
    uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const struct node_stream *x = &order->tables->streams[i], *y = &order->tables->streams[j];
    const int orders[] = {
        ORDER(rank_of(order->tables, i), rank_of(order->tables, j)),
        ORDER(order->busy[y->process], order->busy[x->process]),
        ORDER(x->process, y->process),
        ORDER(x->kind, y->kind),
        ORDER(x->number, y->number),
    };
    for (size_t key = 0; key < G_N_ELEMENTS(orders); key++)
        if (orders[key])
            return orders[key];
    return ORDER(i, j);
}

static void order_streams(struct rank_table *table)
{
    const struct node_tables *tables = table->tables;
    g_autofree uint64_t *busy = g_new0(uint64_t, tables->process_count + 1);
    table->streams = g_new(uint32_t, tables->stream_count + 1);
    for (uint32_t s = 0; s < tables->stream_count; s++) {
        const struct node_stream *stream = &tables->streams[s];
        busy[stream->process] += stream->user_time + stream->system_time;
        table->streams[s] = s;
    }
    qsort_r(table->streams, tables->stream_count, sizeof *table->streams, compare_streams,
            &(struct stream_order){tables, busy});
}

static int compare_ranks(const void *a, const void *b, void *data)
{
    (void)data;
    return ORDER(((const struct rank_table_entry *)a)->task.rank,
                 ((const struct rank_table_entry *)b)->task.rank);
}

/* A launcher can run one rank twice, one after the other. The first failure is the rank's. */
static void join_tasks(struct node_task *task, const struct node_task *other)
{
    task->start = MIN(task->start, other->start);
    task->end = MAX(task->end, other->end);
    task->ended &= other->ended;
    task->wait_status = task->wait_status ? task->wait_status : other->wait_status;
}

void rank_table_init(struct rank_table *table, const struct node_tables *tables,
                     uint32_t metric_count)
{
    *table = (struct rank_table){.tables = tables, .metric_count = metric_count};
    table->totals = g_new0(uint64_t, (size_t)tables->stream_count * DB_TOTALS * metric_count + 1);
    order_streams(table);

    struct rank_table_entry *ranks = table->ranks =
        g_new0(struct rank_table_entry, tables->task_count + 1);
    for (uint32_t t = 0; t < tables->task_count; t++)
        ranks[t].task = tables->tasks[t];
    g_qsort_with_data(ranks, (int)tables->task_count, sizeof *ranks, compare_ranks, NULL);
    for (uint32_t t = 0, s = 0; t < tables->task_count; t++) {
        if (t && ranks[t].task.rank == ranks[table->rank_count - 1].task.rank) {
            join_tasks(&ranks[table->rank_count - 1].task, &ranks[t].task);
            continue;
        }
        struct rank_table_entry *rank = &ranks[table->rank_count++];
        *rank = (struct rank_table_entry){.task = ranks[t].task, .first_stream = s};
        while (s < tables->stream_count && rank_of(tables, table->streams[s]) == rank->task.rank)
            s++;
        rank->stream_count = s - rank->first_stream;
    }
}

void rank_table_clear(struct rank_table *table)
{
    g_free(table->ranks);
    g_free(table->streams);
    g_free(table->totals);
}

uint64_t *rank_table_totals(const struct rank_table *table, uint32_t position)
{
    return table->totals + (size_t)position * DB_TOTALS * table->metric_count;
}

/* The reader refuses a span whose end overflows, which a damaged node file could cause. */
static void put_span(struct buffer *record, uint64_t origin, uint64_t start, uint64_t end)
{
    buffer_put_varint(record, MIN(origin + start, INT64_MAX));
    buffer_put_varint(record, end > start ? MIN(end - start, INT64_MAX) : 0);
}

static void put_stream(struct buffer *record, const struct rank_table *table, uint32_t position,
                       uint64_t origin)
{
    const struct node_stream *stream = &table->tables->streams[table->streams[position]];
    const struct node_process *process = &table->tables->processes[stream->process];
    buffer_put_varint(record, table->streams[position]);
    buffer_put_varint(record, stream->kind);
    buffer_put_varint(record, stream->thread_count);
    database_put_text(record, stream->name);
    database_put_text(record, process->program);
    buffer_put_signed(record, process->pid);
    buffer_put_varint(record, stream->kind == STREAM_THREAD && stream->number == 0);
    put_span(record, origin, stream->start, stream->end);
    buffer_put_varint(record, stream->user_time);
    buffer_put_varint(record, stream->system_time);
    buffer_put_varint(record, process->peak_memory);
    AUTO_BUFFER totals = {0};
    for (uint32_t t = 0; t < DB_TOTALS * table->metric_count; t++)
        buffer_put_varint(&totals, rank_table_totals(table, position)[t]);
    buffer_put_record(record, &totals);
    buffer_put_varint(record, stream->queued_time);
}

static void put_rank(struct buffer *out, const struct rank_table *table,
                     const struct rank_table_entry *rank, uint64_t origin)
{
    const struct node_tables *tables = table->tables;
    uint32_t end = rank->first_stream + rank->stream_count;
    uint64_t peak_memory = 0;
    for (uint32_t s = rank->first_stream; s < end; s++) {
        uint32_t process = tables->streams[table->streams[s]].process;
        peak_memory = MAX(peak_memory, tables->processes[process].peak_memory);
    }
    AUTO_BUFFER record = {0};
    buffer_put_varint(&record, rank->task.rank);
    put_span(&record, origin, rank->task.start, rank->task.end);
    buffer_put_varint(&record, rank->task.ended);
    buffer_put_signed(&record, rank->task.wait_status);
    database_put_text(&record, rank->task.binding);
    buffer_put_varint(&record, peak_memory);
    buffer_put_varint(&record, rank->stream_count);
    buffer_put_record(out, &record);
    for (uint32_t s = rank->first_stream; s < end; s++) {
        put_stream(&record, table, s, origin);
        buffer_put_record(out, &record);
    }
}

static void put_sample_counts(struct buffer *record, const struct rank_table *table,
                              const uint32_t *metric_of)
{
    const struct node_tables *tables = table->tables;
    g_autofree uint64_t *samples = g_new0(uint64_t, table->metric_count);
    uint64_t lost = 0, partial = 0;
    for (uint32_t s = 0; s < tables->stream_count; s++) {
        lost += tables->streams[s].lost_samples;
        partial += tables->streams[s].partial_samples;
        for (uint32_t m = 0; m < tables->metric_count; m++)
            samples[metric_of[m]] += tables->streams[s].samples[m];
    }
    buffer_put_varint(record, lost);
    buffer_put_varint(record, partial);
    for (uint32_t m = 0; m < table->metric_count; m++)
        buffer_put_varint(record, samples[m]);
}

void rank_table_encode(struct buffer *out, const struct rank_table *table,
                       const struct input *input, uint64_t start_epoch, const uint32_t *metric_of)
{
    const struct node_info *info = &table->tables->info;
    uint64_t origin = input->origin - start_epoch;
    AUTO_BUFFER record = {0};
    database_put_text(&record, info->name);
    buffer_put_string(&record, input->file);
    buffer_put_varint(&record, input->size);
    database_put_text(&record, info->processor);
    buffer_put_varint(&record, info->complete);
    buffer_put_varint(&record, info->traced);
    put_span(&record, origin, 0, info->last_seen);
    buffer_put_varint(&record, info->clock_error);
    put_sample_counts(&record, table, metric_of);
    buffer_put_varint(&record, table->rank_count);
    buffer_put_record(out, &record);
    for (uint32_t r = 0; r < table->rank_count; r++)
        put_rank(out, table, &table->ranks[r], origin);
}
