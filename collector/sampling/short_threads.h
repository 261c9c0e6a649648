/* Threads that end before their first sample. A program may have millions, so they share one
 * stream. Signals must be blocked. */
#pragma once

#include "collector/sampling/thread.h"

/* As the calling thread ends: closes its stream, or adds its time to the shared one if it is short.
 */
void short_threads_end(struct thread *thread);

/* The stream that the calling thread's counts belong in just now: its own, or, once the process has
 * had very many short threads that counted, theirs for as long as this may be one too. */
struct arena_stream *short_threads_counter_stream(const struct thread *thread);

/* In the child of fork. */
void short_threads_reset(void);
