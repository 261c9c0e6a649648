/* One event on one thread: what raises the sampling signal, and how much each sample weighs.
 *
 * A source keeps no descriptor. A perf event lives on through its mapped ring alone, so the program
 * can neither see it nor close it. All of this is safe in a signal handler. */
#pragma once

#include <signal.h>

#include "common/events/perf_event.h"

struct event_source {
    const struct event *event;
    bool has_timer;
    int timer;
    uint64_t period;  /* of an event that counts time; of a perf event, once it has been raised */
    uint64_t charged; /* how far its clock has been accounted for */

    /* The thread's time as the kernel's ticks have seen it. */
    uint64_t user_ticks, all_ticks;
    bool has_tried_aux_clock;
    long preemptions;   /* when it was last judged whether the thread shares its core */
    uint64_t judged_at; /* `charged` then */

    struct perf_event_mmap_page *ring;
    struct perf_reading reading;
    uint64_t burst_start, burst_length;
    uint64_t samples_until_renewal; /* see signal_allowance */
};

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
/* The rest of an event that has a clock, as the thread ends. */
uint64_t event_source_flush(struct event_source *source, uint64_t now);

enum cpu_clock { TICKS_ALL, TICKS_USER, EXACT_CPU_TIME };

/* The kernel's name for a thread's CPU clock; thread 0 is the calling one. */
static inline clockid_t cpu_clock_of(pid_t thread, enum cpu_clock clock)
{
    enum { OF_A_THREAD = 4 };
    return (clockid_t)(~(unsigned)thread << 3 | OF_A_THREAD | clock);
}
