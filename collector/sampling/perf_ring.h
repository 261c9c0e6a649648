/* The perf event of a source. It keeps no descriptor, and lives on through its mapped ring alone,
 * so the program can neither see it nor close it. All of this is safe in a signal handler. */
#pragma once

#include "collector/sampling/source_state.h"

/* Starts the source's perf event on the calling thread, or for CPU time its auxiliary clock. */
void perf_ring_start(struct event_source *source);
void perf_ring_stop(struct event_source *source);

/* Empties the ring, and returns how many samples it held, lost ones included. */
uint64_t perf_ring_drain(struct event_source *source, struct perf_reading *latest);
