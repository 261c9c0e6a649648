#include "pipeline/writer/counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/util/hash.h"
#include "common/util/text.h"

static void add_counted(struct metric_table *table, struct counted_metric metric)
{
    table->metrics[table->count++] = (struct metric){.name = metric.name,
                                                     .asked_for = metric.name,
                                                     .unit = metric.unit,
                                                     .flags = METRIC_COUNTED | metric.flags};
}

void metric_table_init(struct metric_table *table, const struct arena_plan *plan)
{
    table->count = plan->event_count;
    for (uint32_t i = 0; i < plan->event_count; i++) {
        const struct event *event = &plan->events[i];
        table->metrics[i] = (struct metric){.name = event->name,
                                            .asked_for = event->asked_for,
                                            .unit = event->unit,
                                            .period = event->period,
                                            .frequency = event->frequency,
                                            .flags = event_metric_flags(event)};
    }
    table->metrics[events_timeline(plan->events, plan->event_count)].flags |= METRIC_TIMELINE;
    for (enum adapter_id id = 0; id < ADAPTER_COUNT; id++) {
        bool is_on = plan->adapters >> id & 1;
        table->first_of_adapter[id] = is_on ? table->count : NO_METRIC;
        for (uint32_t i = 0; is_on && i < adapters[id].metric_count; i++)
            add_counted(table, adapters[id].metrics[i]);
    }
    table->first_registered = table->count;
    for (uint32_t id = 0; id < MAX_METRIC_ID; id++)
        table->index_of_id[id] = NO_METRIC;
}

/* Its index in the table, or NO_METRIC if its name is taken or the table is full. */
static uint32_t find_or_add(struct metric_table *table, const struct arena_metric *metric,
                            const char *shared_name)
{
    char name[METRIC_NAME_SIZE];
    snprintf(name, sizeof name, "%s", shared_name);
    for (uint32_t i = 0; i < table->count; i++)
        if (text_same_word(table->metrics[i].name, name))
            return i >= table->first_registered ? i : NO_METRIC;
    uint32_t registered = table->count - table->first_registered;
    if (registered == MAX_REGISTERED_METRICS)
        return NO_METRIC;
    uint32_t flags = metric->flags & (METRIC_LEADING | METRIC_DEVICE | METRIC_GAUGE);
    add_counted(table, (struct counted_metric){memcpy(table->names[registered], name, sizeof name),
                                               metric->unit, flags});
    return table->count - 1;
}

void metric_table_update(struct metric_table *table, struct arena *arena)
{
    /* The list has the newest first, and the metrics are to stand in the order of registration. */
    const struct arena_metric *by_id[MAX_METRIC_ID] = {0};
    struct arena_walk walk = arena_walk(&arena->header->metrics);
    for (const struct arena_metric *metric; (metric = arena_next(arena, &walk, sizeof *metric));) {
        uint32_t id = metric->link.id;
        if (id < MAX_METRIC_ID && table->index_of_id[id] == NO_METRIC)
            by_id[id] = metric;
    }
    for (uint32_t id = 1; id < MAX_METRIC_ID; id++) {
        const char *name = by_id[id] ? arena_string(arena, by_id[id]->name) : NULL;
        if (!name || !*name)
            continue;
        table->index_of_id[id] = find_or_add(table, by_id[id], name);
        if (table->index_of_id[id] == NO_METRIC)
            arena_note(arena, "an adapter's metric was left out, because its name was taken or "
                              "there were too many");
    }
}

/* The adapter whose fixed metrics are the amounts of such counters, or NULL. */
static const struct adapter *adapter_of(enum counter_kind kind)
{
    for (const struct adapter *adapter = adapters; adapter < adapters + ADAPTER_COUNT; adapter++)
        if (adapter->metric_count && adapter->kind == kind)
            return adapter;
    return NULL;
}

/* The key of COUNTER_METRIC becomes the metric's index. False if it has none yet. */
static bool copy_counter(struct arena *arena, const struct arena_counter *shared,
                         const struct metric_table *table, struct counter_owner owner,
                         struct node_counter *counter)
{
    *counter =
        (struct node_counter){.kind = shared->kind, .context = shared->context, .key = shared->key};
    for (int i = 0; i < COUNTER_AMOUNTS; i++)
        counter->amounts[i] = arena_plausible(arena, shared->amounts[i]);
    const struct adapter *adapter = adapter_of(counter->kind);
    if (adapter && adapter->derive_amounts)
        adapter->derive_amounts(counter->amounts, owner);
    if (counter_key_is_name(counter->kind)) {
        counter->name = arena_string(arena, counter->key);
        counter->key = 0;
    }
    if (counter->kind != COUNTER_METRIC)
        return true;
    counter->key = counter->key < MAX_METRIC_ID ? table->index_of_id[counter->key] : NO_METRIC;
    return counter->key != NO_METRIC;
}

uint64_t counters_read(struct arena *arena, const struct arena_stream *stream,
                       const struct metric_table *table, const struct buffer *has_context,
                       struct buffer *out)
{
    uint64_t state = out->size = 0;
    const struct arena_process *process = arena_at(arena, stream->process, sizeof *process);
    if (!process)
        return state;
    struct arena_walk walk = arena_walk(&stream->counters);
    for (const struct arena_counter *shared; (shared = arena_next(arena, &walk, sizeof *shared));) {
        struct counter_owner owner = {process->heap_peak, process->successor != 0};
        struct node_counter counter;
        if (!copy_counter(arena, shared, table, owner, &counter) ||
            counter.context >= has_context->size || !has_context->data[counter.context])
            continue;
        for (int i = 0; i < COUNTER_AMOUNTS; i++)
            state = (state + counter.amounts[i] + 1) * HASH_MULTIPLIER;
        buffer_put(out, &counter, sizeof counter);
    }
    return state;
}

static int compare_counters(const void *a, const void *b)
{
    const struct node_counter *x = a, *y = b;
    if (x->kind != y->kind)
        return x->kind < y->kind ? -1 : 1;
    if (x->context != y->context)
        return x->context < y->context ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

/* Whether two counters add to the same values. */
static bool share_values(const struct node_counter *a, const struct node_counter *b)
{
    return a->kind == b->kind && a->context == b->context &&
           (a->kind != COUNTER_METRIC || a->key == b->key);
}

/* Adds the values of the counters from `first` to `end`, which share them. */
static void add_values(struct buffer *values, const struct metric_table *table,
                       const struct node_counter *first, const struct node_counter *end)
{
    const struct adapter *adapter = adapter_of(first->kind);
    uint32_t metric = adapter                         ? table->first_of_adapter[adapter - adapters]
                      : first->kind == COUNTER_METRIC ? first->key
                                                      : NO_METRIC;
    if (metric == NO_METRIC || first->context == ROOT_CONTEXT)
        return;
    for (uint32_t i = 0; i < (adapter ? adapter->metric_count : 1); i++) {
        struct value value = {first->context, metric + i, 0};
        for (const struct node_counter *counter = first; counter < end; counter++)
            value.amount += counter->amounts[i];
        /* A gauge's 0 must replace what an earlier checkpoint has put. */
        if (value.amount || table->metrics[value.metric].flags & METRIC_GAUGE)
            buffer_put(values, &value, sizeof value);
    }
}

void counters_put(struct node_writer *writer, const struct metric_table *table, uint32_t stream,
                  struct buffer *buffer)
{
    struct node_counter *counters = (struct node_counter *)buffer->data;
    size_t count = buffer->size / sizeof *counters, kept = 0;
    qsort(counters, count, sizeof *counters, compare_counters);
    AUTO_BUFFER values = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && share_values(&counters[first], &counters[end]))
            end++;
        add_values(&values, table, counters + first, counters + end);
    }
    node_writer_values(writer, stream, (struct value *)values.data,
                       values.size / sizeof(struct value));

    for (size_t i = 0; i < count; i++)
        if (counter_is_stored(counters[i].kind))
            counters[kept++] = counters[i];
    if (kept)
        node_writer_counters(writer, stream, counters, kept);
}
