#include "pipeline/writer/counters.h"

#include <stdlib.h>
#include <sys/param.h>

uint32_t counted_add_metrics(const struct arena_plan *plan, struct metric *metrics)
{
    uint32_t count = plan->event_count;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        for (uint32_t i = 0; plan->counted >> family & 1 && i < families[family].metric_count;
             i++) {
            const struct counted_metric *metric = &families[family].metrics[i];
            metrics[count++] = (struct metric){
                .name = metric->name, .asked_for = metric->name, .unit = metric->unit};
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
    struct arena_walk walk = arena_walk(&stream->tallies);
    uint64_t state = out->size = 0;
    for (const struct arena_tally *shared;
         process && (shared = arena_next(arena, &walk, sizeof *shared));) {
        struct node_tally tally = {
            .kind = shared->kind, .context = shared->context, .key = shared->key};
        if (tally.context >= has_context->size || !has_context->data[tally.context])
            continue;
        for (int i = 0; i < TALLY_AMOUNTS; i++)
            tally.amounts[i] = arena_plausible(arena, shared->amounts[i]);
        if (tally.kind == TALLY_HEAP)
            settle_heap(tally.amounts, process);
        if (tally.kind == TALLY_IO) {
            tally.name = arena_string(arena, tally.key);
            tally.key = 0;
        }
        for (int i = 0; i < TALLY_AMOUNTS; i++)
            state = (state + tally.amounts[i] + 1) * 0x9e3779b97f4a7c15;
        buffer_put(out, &tally, sizeof tally);
    }
    return state;
}

static int by_kind_and_context(const void *a, const void *b)
{
    const struct node_tally *x = a, *y = b;
    if (x->kind != y->kind)
        return x->kind < y->kind ? -1 : 1;
    if (x->context != y->context)
        return x->context < y->context ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

/* An amount of 0 is put only where it may have been more before. */
static void add_values(struct buffer *values, const struct node_tally *tallies, size_t count,
                       enum family family, uint32_t first_metric)
{
    for (uint32_t i = 0; i < families[family].metric_count; i++) {
        bool can_fall = family == FAMILY_HEAP && i >= HEAP_LEAKED;
        uint64_t sum = 0;
        for (const struct node_tally *tally = tallies; tally < tallies + count; tally++) {
            if (tally->kind != families[family].kind || tally->context == ROOT_CONTEXT)
                continue;
            sum += tally->amounts[i];
            const struct node_tally *next = tally + 1;
            if (next < tallies + count && next->kind == tally->kind &&
                next->context == tally->context)
                continue;
            if (sum || can_fall)
                buffer_put(values, &(struct value){tally->context, first_metric + i, sum},
                           sizeof(struct value));
            sum = 0;
        }
    }
}

void counted_put(struct node_writer *writer, const struct arena_plan *plan, uint32_t stream,
                 struct buffer *buffer)
{
    struct node_tally *tallies = (struct node_tally *)buffer->data;
    size_t count = buffer->size / sizeof *tallies, kept = 0;
    qsort(tallies, count, sizeof *tallies, by_kind_and_context);
    AUTO_BUFFER values = {0};
    for (uint32_t family = 0, metric = plan->event_count; family < FAMILY_COUNT; family++) {
        if (plan->counted >> family & 1) {
            add_values(&values, tallies, count, family, metric);
            metric += families[family].metric_count;
        }
    }
    node_writer_values(writer, stream, (struct value *)values.data,
                       values.size / sizeof(struct value));

    /* The other kinds say no more than the values do. */
    for (size_t i = 0; i < count; i++)
        if (tallies[i].kind == TALLY_SIZE || tallies[i].kind == TALLY_PEER ||
            tallies[i].kind == TALLY_IO || tallies[i].kind == TALLY_MEMBER)
            tallies[kept++] = tallies[i];
    if (kept)
        node_writer_tallies(writer, stream, tallies, kept);
}
