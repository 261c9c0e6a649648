/* One event on one thread: what raises the sampling signal, and how much each sample weighs.
 * All of this is safe in a signal handler. */
#pragma once

#include <signal.h>

#include "collector/sampling/source_state.h"

struct sample_weight {
    uint64_t amount;
    uint64_t running_time; /* how long the thread ran for it */
    uint64_t lost_samples;
};

/* Starts it on the calling thread. A timer's signal carries `number`. `charged` must be set. */
void event_source_start(struct event_source *source, int number);
void event_source_stop(struct event_source *source);

/* What has happened since the last sample, given that the source's timer has or has not fired. */
struct sample_weight event_source_weigh(struct event_source *source, bool timer_fired,
                                        uint64_t now);
/* The time on the source's clock that no sample has been
 * charged; 0 for a perf event. */
uint64_t event_source_flush(struct event_source *source, uint64_t now);

enum cpu_clock { TICKS_ALL, TICKS_USER, EXACT_CPU_TIME };

/* The kernel's name for a thread's CPU clock; thread 0 is the calling one. */
static inline clockid_t cpu_clock_of(pid_t thread, enum cpu_clock clock)
{
    enum { OF_A_THREAD = 4 };
    return (clockid_t)(~(unsigned)thread << 3 | OF_A_THREAD | clock);
}
