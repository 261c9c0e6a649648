/* From a stream's counters in the arena to its values and counters in the node file. */
#pragma once

#include "common/format/arena.h"
#include "common/format/nodefile_writer.h"

enum { MAX_COUNTED_METRICS = ADAPTER_COUNT * COUNTER_AMOUNTS };

/* Puts the counted metrics after the sampled ones, and returns how many there are in all. */
uint32_t counted_add_metrics(const struct arena_plan *plan, struct metric *metrics);

/* Replaces what `out` held by the struct node_counter of those whose context is in the file, as the
 * bools of `has_context` tell. Returns a number that changes when they do. */
uint64_t counted_read(struct arena *arena, const struct arena_stream *stream,
                      const struct buffer *has_context, struct buffer *out);

/* Uses the counters up. */
void counted_put(struct node_writer *writer, const struct arena_plan *plan, uint32_t stream,
                 struct buffer *counters);
