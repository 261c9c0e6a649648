/* How perf events and timers are set up, shared by the collector and the probe that goes before it.
 * Safe in a signal handler. */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/events/events.h"
#include "common/util/clock.h"

/* What read() gives, and what follows a sample's header in the ring. */
struct perf_reading {
    uint64_t count, time_enabled, time_running;
};

/* Opens a perf event on a thread of this process; 0 is the calling one.
 *
 * It counts in user mode only, even where the kernel could be counted, so that its signal is seldom
 * raised inside a system call. See events_need_eintr_guard. */
static inline int perf_event_open_for(const struct event *event, pid_t thread)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->perf_type,
        .config = event->perf_config,
        .config1 = event->perf_config1,
        .config2 = event->perf_config2,
        .freq = event->frequency != 0,
        .sample_period = event->frequency ? event->frequency : event->period,
        .sample_type = PERF_SAMPLE_READ,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The time between two samples of an event that counts time. */
static inline uint64_t timer_period(const struct event *event)
{
    return event->frequency ? SECOND / event->frequency : event->period;
}

static inline uint64_t kernel_tick(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return clock_from_timespec(tick);
}

/* CPU-time timers fire on the kernel's tick, which makes them nearly free, but limits their rate.
 * Where the ticks are too few, this auxiliary perf clock triggers the samples. */
static inline struct event cpu_clock_auxiliary(const struct event *event)
{
    return (struct event){.source = SOURCE_PERF,
                          .perf_type = PERF_TYPE_SOFTWARE,
                          .perf_config = PERF_COUNT_SW_TASK_CLOCK,
                          .period = timer_period(event)};
}

/* Whether the ticks would lose more than a fifth of the samples. */
static inline bool cpu_clock_needs_auxiliary(const struct event *event)
{
    return event->source == SOURCE_CPU_CLOCK && timer_period(event) * 5 < kernel_tick() * 4;
}
