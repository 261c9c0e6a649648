#include "bench/generator/counts.h"

enum { MESSAGES = 100, WRITES = 50, BLOCKS = 10 };

uint32_t generator_counted_metrics(struct metric *metrics)
{
    uint32_t count = 0;
    for (enum adapter_id adapter = 0; adapter < ADAPTER_COUNT; adapter++)
        for (uint32_t i = 0; i < adapters[adapter].metric_count; i++) {
            const struct counted_metric *counted = &adapters[adapter].metrics[i];
            metrics[count++] = (struct metric){
                .name = counted->name, .asked_for = counted->name, .unit = counted->unit};
        }
    return count;
}

static uint32_t rank_count(const struct invented_run *run)
{
    return run->nodes * run->ranks;
}

/* Near ranks get the larger messages. */
static uint64_t message_size(uint32_t peer)
{
    return 8 + (1 << 20) / (peer + 1) / (peer + 1);
}

/* `positions` leads from a context to the last of its values, plus one. */
static void add_values(GArray *values, GHashTable *positions, uint32_t first_metric,
                       enum adapter_id adapter, uint32_t context, const uint64_t *amounts)
{
    for (enum adapter_id before = 0; before < adapter; before++)
        first_metric += adapters[before].metric_count;
    uint32_t count = adapters[adapter].metric_count;
    guint end = GPOINTER_TO_UINT(g_hash_table_lookup(positions, GUINT_TO_POINTER(context)));
    if (!end) {
        for (uint32_t i = 0; i < count; i++)
            end =
                g_array_append_vals(values, &(struct value){context, first_metric + i, 0}, 1)->len;
        g_hash_table_insert(positions, GUINT_TO_POINTER(context), GUINT_TO_POINTER(end));
    }
    for (uint32_t i = 0; i < count; i++)
        g_array_index(values, struct value, end - count + i).amount += amounts[i];
}

void generator_put_counters(struct node_writer *writer, const struct invented_run *run,
                            uint32_t stream, uint32_t rank, const struct invented_calls *calls,
                            uint32_t first_metric, GArray *values)
{
    g_autoptr(GArray) counters = g_array_new(false, false, sizeof(struct node_counter));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < (uint32_t)run->counted; i++) {
        uint64_t size = message_size(i), sent = MESSAGES * size;
        g_ptr_array_add(names, g_strdup_printf("/scratch/hydra/step%u/rank%u.dat", i, rank));
        const struct node_counter own[] = {
            {COUNTER_SIZE, calls[i].mpi, g_bit_storage(size), "", {MESSAGES, sent}},
            {COUNTER_PEER, ROOT_CONTEXT, (rank + 1 + i) % rank_count(run), "", {MESSAGES, sent}},
            {COUNTER_IO,
             calls[i].write,
             0,
             names->pdata[i],
             {[IO_CALLS] = WRITES,
              [IO_WRITES] = WRITES,
              [IO_WRITTEN] = WRITES * size,
              [IO_TIME] = size + rank}},
        };
        g_array_append_vals(counters, own, G_N_ELEMENTS(own));
        add_values(values, positions, first_metric, ADAPTER_MPI, calls[i].mpi,
                   (uint64_t[]){MESSAGES, sent, sent, sent});
        add_values(values, positions, first_metric, ADAPTER_IO, calls[i].write, own[2].amounts);
        add_values(values, positions, first_metric, ADAPTER_HEAP, calls[i].malloc,
                   (uint64_t[]){BLOCKS, BLOCKS * size, (BLOCKS - 1) * size, size, 1, 2 * size});
    }
    node_writer_counters(writer, stream, (struct node_counter *)counters->data, counters->len);
}

void generator_put_messages(struct node_writer *writer, const struct invented_run *run,
                            uint32_t stream, uint32_t rank, const struct invented_calls *calls,
                            uint64_t interval)
{
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct mpi_event));
    uint32_t ranks = rank_count(run);
    for (int sample = 0; sample < run->samples; sample++) {
        uint32_t peer = sample % run->counted, distance = (peer + 1) % ranks;
        uint64_t start = sample * interval, length = interval / 8, size = message_size(peer);
        const struct mpi_event exchange[] = {
            {start, length, EVENT_CALL, .subject = calls[peer].mpi},
            {start, size, EVENT_SEND, .subject = (rank + distance) % ranks, .sequence = sample},
            {start + length, size, EVENT_RECEIVE, .subject = (rank + ranks - distance) % ranks,
             .sequence = sample},
        };
        g_array_append_vals(events, exchange, G_N_ELEMENTS(exchange));
    }
    node_writer_events(writer, stream, (struct mpi_event *)events->data, events->len);
}
