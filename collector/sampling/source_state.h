/* What one thread keeps for one event. event_source.h and perf_ring.h work on it. */
#pragma once

#include "common/events/perf_event.h"

struct event_source {
    const struct event *event;
    bool has_timer;
    int timer;
    uint64_t period;  /* in the event's unit; 0 while the kernel sets it for a frequency */
    uint64_t charged; /* how far its clock has been accounted for */

    /* The thread's time as the kernel's ticks have seen it. */
    uint64_t user_ticks, all_ticks;
    bool has_tried_aux_clock;
    long preemptions;   /* involuntary switches, as shares_its_core last read them */
    uint64_t judged_at; /* the value of `charged` at that moment */

    struct perf_event_mmap_page *ring;
    struct perf_reading reading;
    uint64_t burst_start, burst_length; /* the samples over which the rate is being measured */
    /* The kernel stops the event after a number of signals (signal_allowance in perf_ring.c).
     * When this reaches 0, the event is opened again with a new allowance. */
    uint64_t samples_until_renewal;
};
