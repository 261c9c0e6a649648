#include "collector/sampling/event_source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "collector/base/private_fds.h"
#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/sampling/sigio.h"

static uint64_t signal_queue_size(void)
{
    struct rlimit queue = {0};
    syscall(SYS_prlimit64, 0, RLIMIT_SIGPENDING, NULL, &queue);
    return queue.rlim_cur;
}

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

static size_t ring_size(void)
{
    return 2 * process.page_size;
}

/* Signals queue up while a thread blocks ours by a raw system call, and the queue is shared by all
 * of the user's processes. So the kernel is told to stop the event after this many, and a thread
 * that does take them starts it again in good time. */
static uint64_t signal_allowance(void)
{
    enum { QUEUE_SHARE = 256, MIN_SIGNALS = 256, MAX_SIGNALS = 4096 };
    uint64_t queue = signal_queue_size();
    /* An event with a frequency needs some samples to find its period, at each start. */
    uint64_t least = MIN(MIN_SIGNALS, queue / 4 + 2);
    return MIN(MAX(queue / QUEUE_SHARE, least), MAX_SIGNALS);
}

struct counter_request {
    struct event_source *source;
    const struct event *event;
    pid_t thread;
    int error; /* of perf_event_open */
};

static void open_counter(void *data)
{
    struct counter_request *request = data;
    struct event_source *source = request->source;
    int file = perf_event_open_for(request->event, request->thread);
    request->error = file < 0 ? errno : 0;
    long ring = file < 0 ? -1
                         : syscall(SYS_mmap, NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED,
                                   file, 0);
    if (ring != -1) {
        struct f_owner_ex owner = {F_OWNER_TID, request->thread};
        uint64_t allowance = signal_allowance();
        source->ring = (struct perf_event_mmap_page *)ring;
        source->reading = (struct perf_reading){0};
        source->burst_start = source->burst_length = 0;
        source->samples_until_renewal = allowance / 2;
        sigio_expect();
        syscall(SYS_fcntl, file, F_SETOWN_EX, &owner);
        syscall(SYS_fcntl, file, F_SETSIG, SAMPLING_SIGNAL);
        syscall(SYS_fcntl, file, F_SETFL, O_ASYNC);
        syscall(SYS_ioctl, file, PERF_EVENT_IOC_REFRESH, allowance);
    }
    if (file >= 0)
        syscall(SYS_close, file);
}

/* Starts the source's perf event, or for CPU time its pacer. */
static void start_counter(struct event_source *source)
{
    bool is_aux_clock = source->event->source != SOURCE_PERF;
    /* Nobody asked for perf events, and a sandbox may kill a program that opens one. */
    if (is_aux_clock && !cpu_clock_needs_auxiliary(source->event) && seccomp_is_active())
        return;
    struct event event = is_aux_clock ? cpu_clock_auxiliary(source->event) : *source->event;
    event.period = source->period;
    struct counter_request request = {source, &event, (pid_t)syscall(SYS_gettid), 0};
    /* An event that was asked for is opened too often for a private table, which is the way out
     * only when the program's is full. */
    if (is_aux_clock && !cpu_clock_needs_auxiliary(source->event))
        private_fds_call_if_threaded(open_counter, &request);
    else
        open_counter(&request);
    if (request.error == EMFILE)
        private_fds_call(open_counter, &request);
    if (!source->ring && !is_aux_clock)
        process_note(request.error
                         ? "some threads were not sampled: they could open no perf event"
                         : "some threads were not sampled: their perf events are past the "
                           "limit on locked memory (see ulimit -l)");
}

static void stop_counter(struct event_source *source)
{
    if (source->ring)
        syscall(SYS_munmap, source->ring, ring_size());
    source->ring = NULL;
}

/* Threads that start together must not all be sampled at the same point of their lives. */
static uint64_t random_phase(uint64_t period)
{
    return 1 + (clock_read(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15 >> 16) % period;
}

void event_source_start(struct event_source *source, int number)
{
    const struct event *event = source->event;
    if (event->source == SOURCE_PERF) {
        source->period = event->period;
        start_counter(source);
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
        start_counter(source);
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
    stop_counter(source);
}

/* Empties the ring, and returns how many samples it held, lost ones included. */
static uint64_t drain_ring(struct event_source *source, struct perf_reading *latest)
{
    struct perf_event_mmap_page *ring = source->ring;
    if (!ring)
        return 0;
    const uint64_t *words = (const uint64_t *)((char *)ring + process.page_size);
    uint64_t mask = process.page_size / sizeof *words - 1, samples = 0;
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = ring->data_tail / sizeof *words; at < head / sizeof *words;) {
        struct perf_event_header header;
        __builtin_memcpy(&header, &words[at & mask], sizeof header);
        if (header.type == PERF_RECORD_SAMPLE) {
            *latest = (struct perf_reading){words[(at + 1) & mask], words[(at + 2) & mask],
                                            words[(at + 3) & mask]};
            samples++;
        } else if (header.type == PERF_RECORD_LOST) {
            samples += words[(at + 2) & mask];
        }
        at += MAX(header.size / sizeof *words, 1);
    }
    /* A full ring may hide any number of samples. */
    bool was_full = head - ring->data_tail > process.page_size / 4 * 3;
    source->samples_until_renewal -=
        was_full ? source->samples_until_renewal : MIN(samples, source->samples_until_renewal);
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return samples;
}

/* A hardware counter with a small period would leave the program no time to run. */
static void keep_to_highest_rate(struct event_source *source)
{
    enum { BURST = 1024 };
    if (source->event->frequency || source->event->perf_type == PERF_TYPE_SOFTWARE ||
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

static struct sample_weight weigh_counter(struct event_source *source)
{
    struct perf_reading before = source->reading, *after = &source->reading;
    uint64_t samples = drain_ring(source, after);
    if (!samples)
        return (struct sample_weight){0};
    struct sample_weight weight = {after->count - before.count,
                                   after->time_enabled - before.time_enabled, samples - 1};
    /* The kernel shares the counters out in turns when there are too few. */
    uint64_t counted_time = after->time_running - before.time_running;
    if (counted_time && counted_time < weight.running_time)
        weight.amount = (unsigned __int128)weight.amount * weight.running_time / counted_time;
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

/* A thread that shares its core can be switched out just before each tick, for a long while. The
 * pacer's interrupts are dear, so it goes again once the thread has had the core for a second. */
static void use_aux_clock_while_ticks_miss(struct event_source *source, uint64_t unseen_time)
{
    if (source->ring) {
        if (source->has_tried_aux_clock && source->charged - source->judged_at > SECOND &&
            !shares_its_core(source)) {
            stop_counter(source);
            source->has_tried_aux_clock = false;
        }
        return;
    }
    if (source->has_tried_aux_clock || unseen_time < 3 * process.tick / 2 ||
        !shares_its_core(source))
        return;
    source->has_tried_aux_clock = true;
    start_counter(source);
    source->user_ticks = clock_read(cpu_clock_of(0, TICKS_USER));
}

/* A signal waits for the end of a system call, so the time since the last sample would give that
 * call too much. The ticks that hit the thread, or the pacer's beats, are a fair estimate. The
 * exact clock keeps the sum of the estimates from running ahead of it, or far behind. */
static struct sample_weight weigh_cpu_time(struct event_source *source, bool timer_fired)
{
    struct perf_reading ignored;
    uint64_t overflows = drain_ring(source, &ignored), estimate = overflows * source->period;
    if (timer_fired) {
        uint64_t all = clock_read(cpu_clock_of(0, TICKS_ALL));
        /* The pacer cannot fire in the kernel; that time alone is left to the ticks. */
        uint64_t user = source->ring ? clock_read(cpu_clock_of(0, TICKS_USER)) : source->user_ticks;
        uint64_t ticks = all - source->all_ticks, covered = user - source->user_ticks;
        estimate += all ? ticks - MIN(covered, ticks) : UINT64_MAX / 2;
        source->all_ticks = all;
        source->user_ticks = user;
    }
    if (!estimate)
        return (struct sample_weight){0};
    uint64_t uncharged = clock_read(CLOCK_THREAD_CPUTIME_ID) - source->charged;
    uint64_t slack = process.tick;
    if (overflows && source->all_ticks - source->user_ticks > source->all_ticks / 5) {
        /* Beats miss nothing in user mode, so what is left over waits for a tick in the kernel. */
        slack *= 6;
    } else if (source->ring && !overflows) {
        /* The time since the last beat belongs to the next. */
        uncharged -= MIN(source->period, uncharged);
    }
    uint64_t amount = MAX(MIN(estimate, uncharged), uncharged - MIN(slack, uncharged));
    source->charged += amount;
    use_aux_clock_while_ticks_miss(source, uncharged - MIN(estimate, uncharged));
    return (struct sample_weight){amount, amount, 0};
}

/* Time is charged up to the timer's last expiry, not up to now: a signal that a shielded call has
 * held back would otherwise give that call too much. */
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
    if (source->ring && !source->samples_until_renewal) {
        stop_counter(source);
        start_counter(source);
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
