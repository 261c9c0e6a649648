#include "collector/sampling/event_source.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/sampling/perf_ring.h"
#include "collector/sampling/source_state.h"
#include "common/util/hash.h"

static void start_timer(struct event_source *source, int number, clockid_t clock, uint64_t first,
                        uint64_t period)
{
    struct sigevent delivery = {.sigev_notify = SIGEV_THREAD_ID,
                                .sigev_signo = SAMPLING_SIGNAL,
                                .sigev_value.sival_int = number};
    delivery._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    struct itimerspec times = {clock_to_timespec(period), clock_to_timespec(first)};
    /* A timer holds a place in the queue of signals, and a tiny queue is left to the program. */
    enum { MIN_QUEUE_SIZE = 64 };
    source->has_timer = signal_queue_size() >= MIN_QUEUE_SIZE &&
                        syscall(SYS_timer_create, clock, &delivery, &source->timer) == 0;
    if (source->has_timer)
        syscall(SYS_timer_settime, source->timer, TIMER_ABSTIME, &times, NULL);
    else
        process_note("some threads were not sampled: they could get no timer (see ulimit -i)");
}

/* Threads that start together must not all be sampled at the same point of their lives. */
static uint64_t random_phase(uint64_t period)
{
    return 1 + (clock_read(CLOCK_MONOTONIC) * HASH_MULTIPLIER >> 16) % period;
}

void event_source_start(struct event_source *source, int number)
{
    const struct event *event = source->event;
    if (event->source == SOURCE_PERF) {
        source->period = event->period;
        perf_ring_start(source);
        return;
    }
    uint64_t period = source->period = timer_period(event);
    if (event->source == SOURCE_WALL_CLOCK) {
        uint64_t next = roundup(arena_now(&process.arena) + 1, period);
        start_timer(source, number, CLOCK_MONOTONIC, process.arena.header->origin_monotonic + next,
                    period);
        return;
    }
    if (cpu_clock_needs_auxiliary(event))
        perf_ring_start(source);
    source->all_ticks = clock_read(cpu_clock_of(0, TICKS_ALL));
    source->user_ticks = clock_read(cpu_clock_of(0, TICKS_USER));
    start_timer(source, number, CLOCK_THREAD_CPUTIME_ID,
                clock_read(CLOCK_THREAD_CPUTIME_ID) + random_phase(period), period);
}

void event_source_stop(struct event_source *source)
{
    if (source->has_timer)
        syscall(SYS_timer_delete, source->timer);
    source->has_timer = false;
    perf_ring_stop(source);
}

/* A hardware counter with a small period would leave the program no time to run. */
static void keep_to_highest_rate(struct event_source *source)
{
    enum { BURST = 1024 };
    if (source->event->perf_type == PERF_TYPE_SOFTWARE ||
        (++source->burst_length < BURST && source->samples_until_renewal))
        return;
    uint64_t rate =
        source->burst_length * SECOND / (source->reading.time_enabled - source->burst_start + 1);
    if (rate > 2 * HIGHEST_RATE) {
        source->period *= 2 * rate / HIGHEST_RATE;
        source->samples_until_renewal = 0;
        process_note("an event's period was raised, to stay near 10,000 samples a second");
    }
    source->burst_start = source->reading.time_enabled;
    source->burst_length = 0;
}

/* The kernel finds the period for a frequency by trial, and starts from 1 each time that the event
 * is opened. If that search uses up the allowance of signals, it would start again for ever. From
 * then on we set the period ourselves, by the count since the event was last opened. */
static void keep_to_frequency(struct event_source *source, uint64_t samples)
{
    enum { TOLERATED_EXCESS = 4 };
    source->burst_length += samples;
    if (source->samples_until_renewal)
        return;
    uint64_t interval = SECOND / source->event->frequency;
    const struct perf_reading *reading = &source->reading;
    if (source->period ||
        source->burst_length > TOLERATED_EXCESS * (reading->time_enabled / interval))
        source->period =
            1 + (unsigned __int128)reading->count * interval / (reading->time_running + 1);
}

static struct sample_weight weigh_counter(struct event_source *source)
{
    struct perf_reading before = source->reading, *after = &source->reading;
    uint64_t samples = perf_ring_drain(source, after);
    if (!samples)
        return (struct sample_weight){0};
    struct sample_weight weight = {after->count - before.count,
                                   after->time_enabled - before.time_enabled, samples - 1};
    /* With too few hardware counters the kernel multiplexes them, so scale to the whole time. */
    uint64_t counted_time = after->time_running - before.time_running;
    if (counted_time && counted_time < weight.running_time)
        weight.amount = (unsigned __int128)weight.amount * weight.running_time / counted_time;
    if (source->event->frequency)
        keep_to_frequency(source, samples);
    else
        keep_to_highest_rate(source);
    return weight;
}

/* Whether the thread was preempted more often since the last call than daemons would explain. */
static bool shares_its_core(struct event_source *source)
{
    enum { FEW_PREEMPTIONS = 2, FEW_A_SECOND = 25 };
    struct rusage usage = {0};
    syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    long few =
        FEW_PREEMPTIONS + (long)((source->charged - source->judged_at) * FEW_A_SECOND / SECOND);
    bool shares = usage.ru_nivcsw - source->preemptions > few;
    source->preemptions = usage.ru_nivcsw;
    source->judged_at = source->charged;
    return shares;
}

/* CPU timers fire on the kernel's tick, and a thread that shares its core can be switched out
 * just before every tick, for a long while. Such a thread gets the auxiliary perf clock. That
 * clock's interrupts are expensive, so it is stopped once the thread has had its core for a
 * second. */
static void use_aux_clock_while_ticks_miss(struct event_source *source, uint64_t unseen_time)
{
    if (source->ring) {
        if (source->has_tried_aux_clock && source->charged - source->judged_at > SECOND &&
            !shares_its_core(source)) {
            perf_ring_stop(source);
            source->has_tried_aux_clock = false;
        }
        return;
    }
    if (source->has_tried_aux_clock || unseen_time < 3 * process.tick / 2 ||
        !shares_its_core(source))
        return;
    source->has_tried_aux_clock = true;
    perf_ring_start(source);
    source->user_ticks = clock_read(cpu_clock_of(0, TICKS_USER));
}

/* A signal is delivered only when a system call ends, so the CPU time since the last sample
 * would overcharge that call. A fair estimate is the number of ticks, or of the auxiliary
 * clock's overflows, that hit the thread. The exact CPU clock then keeps the sum of the
 * estimates from running ahead of the truth, or more than `slack` behind it. */
static struct sample_weight weigh_cpu_time(struct event_source *source, bool timer_fired)
{
    struct perf_reading ignored;
    uint64_t overflows = perf_ring_drain(source, &ignored), estimate = overflows * source->period;
    if (timer_fired) {
        uint64_t all = clock_read(cpu_clock_of(0, TICKS_ALL));
        /* The auxiliary clock counts only user time, so the ticks supply the system time. */
        uint64_t user = source->ring ? clock_read(cpu_clock_of(0, TICKS_USER)) : source->user_ticks;
        uint64_t ticks = all - source->all_ticks, covered = user - source->user_ticks;
        /* A kernel without the tick clocks reads 0. The exact clock alone then sets the amount. */
        estimate += all ? ticks - MIN(covered, ticks) : UINT64_MAX / 2;
        source->all_ticks = all;
        source->user_ticks = user;
    }
    if (!estimate)
        return (struct sample_weight){0};
    uint64_t uncharged = clock_read(CLOCK_THREAD_CPUTIME_ID) - source->charged;
    uint64_t slack = process.tick;
    if (overflows && source->all_ticks - source->user_ticks > source->all_ticks / 5) {
        /* The auxiliary clock covers all user time, so the uncharged rest is system time. Allow
         * six ticks of slack, to charge it to a sample that lands in a system call. */
        slack *= 6;
    } else if (source->ring && !overflows) {
        /* Leave the time since the auxiliary clock's last overflow for its next one. */
        uncharged -= MIN(source->period, uncharged);
    }
    uint64_t amount = MAX(MIN(estimate, uncharged), uncharged - MIN(slack, uncharged));
    source->charged += amount;
    use_aux_clock_while_ticks_miss(source, uncharged - MIN(estimate, uncharged));
    return (struct sample_weight){amount, amount, 0};
}

/* Time is charged up to the timer's last expiry, not up to now. Otherwise a call that held the
 * signal back would also get the time between that expiry and its end. */
static struct sample_weight weigh_wall_time(struct event_source *source, uint64_t now)
{
    uint64_t expiry = now - now % source->period;
    uint64_t amount = expiry - MIN(source->charged, expiry);
    source->charged += amount;
    return (struct sample_weight){amount, amount, 0};
}

static struct sample_weight weigh(struct event_source *source, bool timer_fired, uint64_t now)
{
    switch (source->event->source) {
    case SOURCE_CPU_CLOCK:
        return weigh_cpu_time(source, timer_fired);
    case SOURCE_WALL_CLOCK:
        return timer_fired ? weigh_wall_time(source, now) : (struct sample_weight){0};
    default:
        return weigh_counter(source);
    }
}

struct sample_weight event_source_weigh(struct event_source *source, bool timer_fired, uint64_t now)
{
    struct sample_weight weight = weigh(source, timer_fired, now);
    /* Opening the event again renews the number of signals that the kernel may send for it. */
    if (source->ring && !source->samples_until_renewal) {
        perf_ring_stop(source);
        perf_ring_start(source);
    }
    return weight;
}

uint64_t event_source_flush(struct event_source *source, uint64_t now)
{
    if (source->event->source == SOURCE_PERF)
        return 0;
    uint64_t clock =
        source->event->source == SOURCE_CPU_CLOCK ? clock_read(CLOCK_THREAD_CPUTIME_ID) : now;
    uint64_t amount = clock - MIN(source->charged, clock);
    source->charged += amount;
    return amount;
}
