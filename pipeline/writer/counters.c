#include "pipeline/writer/counters.h"

#include <stdlib.h>
#include <sys/param.h>

uint32_t counted_add_metrics(const struct arena_plan *plan, struct metric *metrics)
{
    uint32_t count = plan->event_count;
    for (enum adapter_id adapter = 0; adapter < ADAPTER_COUNT; adapter++) {
        for (uint32_t i = 0; plan->counted >> adapter & 1 && i < adapters[adapter].metric_count;
             i++) {
            const struct counted_metric *metric = &adapters[adapter].metrics[i];
            metrics[count++] = (struct metric){.name = metric->name,
                                               .asked_for = metric->name,
                                               .unit = metric->unit,
                                               .flags = METRIC_COUNTED | metric->flags};
        }
    }
    return count;
}

/* What a process still had when it called exec is gone, and no leak. */
static void settle_heap(uint64_t *amounts, const struct arena_process *process)
{
    uint64_t held = amounts[HEAP_ALLOCATED] - MIN(amounts[HEAP_FREED], amounts[HEAP_ALLOCATED]);
    uint64_t blocks = amounts[HEAP_BLOCKS] - MIN(amounts[HEAP_FREED_BLOCKS], amounts[HEAP_BLOCKS]);
    if (amounts[HEAP_PEAK_SEEN] != process->heap_peak)
        amounts[HEAP_AT_PEAK] = held;
    amounts[HEAP_LEAKED] = process->successor ? 0 : held;
    amounts[HEAP_LEAKED_BLOCKS] = process->successor ? 0 : blocks;
}

uint64_t counted_read(struct arena *arena, const struct arena_stream *stream,
                      const struct buffer *has_context, struct buffer *out)
{
    const struct arena_process *process = arena_at(arena, stream->process, sizeof *process);
    struct arena_walk walk = arena_walk(&stream->counters);
    uint64_t state = out->size = 0;
    for (const struct arena_counter *shared;
         process && (shared = arena_next(arena, &walk, sizeof *shared));) {
        struct node_counter counter = {
            .kind = shared->kind, .context = shared->context, .key = shared->key};
        if (counter.context >= has_context->size || !has_context->data[counter.context])
            continue;
        for (int i = 0; i < COUNTER_AMOUNTS; i++)
            counter.amounts[i] = arena_plausible(arena, shared->amounts[i]);
        if (counter.kind == COUNTER_HEAP)
            settle_heap(counter.amounts, process);
        if (counter.kind == COUNTER_IO) {
            counter.name = arena_string(arena, counter.key);
            counter.key = 0;
        }
        for (int i = 0; i < COUNTER_AMOUNTS; i++)
            state = (state + counter.amounts[i] + 1) * 0x9e3779b97f4a7c15;
        buffer_put(out, &counter, sizeof counter);
    }
    return state;
}

static int by_kind_and_context(const void *a, const void *b)
{
    const struct node_counter *x = a, *y = b;
    if (x->kind != y->kind)
        return x->kind < y->kind ? -1 : 1;
    if (x->context != y->context)
        return x->context < y->context ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

/* An amount of 0 is put only where it may have been more before. */
static void add_values(struct buffer *values, const struct node_counter *counters, size_t count,
                       enum adapter_id adapter, uint32_t first_metric)
{
    for (uint32_t i = 0; i < adapters[adapter].metric_count; i++) {
        bool can_fall = adapter == ADAPTER_HEAP && i >= HEAP_LEAKED;
        uint64_t sum = 0;
        for (const struct node_counter *counter = counters; counter < counters + count; counter++) {
            if (counter->kind != adapters[adapter].kind || counter->context == ROOT_CONTEXT)
                continue;
            sum += counter->amounts[i];
            const struct node_counter *next = counter + 1;
            if (next < counters + count && next->kind == counter->kind &&
                next->context == counter->context)
                continue;
            if (sum || can_fall)
                buffer_put(values, &(struct value){counter->context, first_metric + i, sum},
                           sizeof(struct value));
            sum = 0;
        }
    }
}

void counted_put(struct node_writer *writer, const struct arena_plan *plan, uint32_t stream,
                 struct buffer *buffer)
{
    struct node_counter *counters = (struct node_counter *)buffer->data;
    size_t count = buffer->size / sizeof *counters, kept = 0;
    qsort(counters, count, sizeof *counters, by_kind_and_context);
    AUTO_BUFFER values = {0};
    for (uint32_t adapter = 0, metric = plan->event_count; adapter < ADAPTER_COUNT; adapter++) {
        if (plan->counted >> adapter & 1) {
            add_values(&values, counters, count, adapter, metric);
            metric += adapters[adapter].metric_count;
        }
    }
    node_writer_values(writer, stream, (struct value *)values.data,
                       values.size / sizeof(struct value));

    /* The other kinds say no more than the values do. */
    for (size_t i = 0; i < count; i++)
        if (counters[i].kind == COUNTER_SIZE || counters[i].kind == COUNTER_PEER ||
            counters[i].kind == COUNTER_IO || counters[i].kind == COUNTER_MEMBER)
            counters[kept++] = counters[i];
    if (kept)
        node_writer_counters(writer, stream, counters, kept);
}
