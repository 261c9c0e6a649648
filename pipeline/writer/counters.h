/* From a stream's counters in the arena to its values and counters in the node file. */
#pragma once

#include "common/format/arena.h"
#include "common/format/nodefile_writer.h"

/* The ids of registered metrics outnumber the metrics where processes raced to register them. */
enum {
    MAX_LIVE_METRICS = MAX_EVENTS + ADAPTER_COUNT * COUNTER_AMOUNTS + MAX_REGISTERED_METRICS,
    MAX_METRIC_ID = 1 << 12,
};

/* The metrics of one node file: the sampled ones, the adapters' fixed ones, and then the registered
 * ones in the order in which they were found. It points into itself and into the plan. */
struct metric_table {
    struct metric metrics[MAX_LIVE_METRICS];
    uint32_t count, first_registered;
    uint32_t first_of_adapter[ADAPTER_COUNT]; /* NO_METRIC if the adapter is off */
    uint32_t index_of_id[MAX_METRIC_ID];      /* NO_METRIC if that id is not known */
    char names[MAX_REGISTERED_METRICS][METRIC_NAME_SIZE];
};
#define NO_METRIC UINT32_MAX

void metric_table_init(struct metric_table *table, const struct arena_plan *plan);
/* Appends the metrics that have been registered since the last call. */
void metric_table_update(struct metric_table *table, struct arena *arena);

/* Replaces what `out` held by a struct node_counter for each of the stream's counters whose context
 * is in the file, as the bools of `has_context` tell, and whose metric is. Returns a number that
 * changes when they do. */
uint64_t counters_read(struct arena *arena, const struct arena_stream *stream,
                       const struct metric_table *table, const struct buffer *has_context,
                       struct buffer *out);

/* Puts what counters_read gave, and overwrites it. */
void counters_put(struct node_writer *writer, const struct metric_table *table, uint32_t stream,
                  struct buffer *counters);
