/* A stream's counters, and its rings of MPI events and of timed records. A sample may interrupt
 * all of these. */
#pragma once

#include "collector/core/stream.h"

/* NULL if there is no room. */
struct arena_counter *stream_add_counter(struct stream *stream, enum counter_kind kind,
                                         uint32_t context, uint32_t key);
void stream_add_event(struct stream *stream, const struct mpi_event *event);
void stream_add_timed(struct stream *stream, const struct timed_record *record);
