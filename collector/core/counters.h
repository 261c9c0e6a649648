/* A stream's counter records, and its ring of MPI events. */
#pragma once

#include "collector/core/stream.h"

/* A sample may interrupt these two. The first returns NULL if there is no room. */
struct arena_counter *stream_add_counter(struct stream *stream, enum counter_kind kind,
                                         uint32_t context, uint32_t key);
void stream_add_event(struct stream *stream, const struct mpi_event *event);
