#include "collector/sampling/thread.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/libc.h"
#include "collector/base/private_fds.h"
#include "collector/core/process.h"
#include "collector/core/process_record.h"
#include "collector/core/recording.h"
#include "collector/core/stream.h"
#include "collector/sampling/event_source.h"
#include "common/util/procfs.h"

__thread struct thread *current_thread;
struct thread *_Atomic all_threads;

bool thread_begin_work(struct thread *thread)
{
    thread->is_busy = true;
    if (process.is_sampled)
        return true;
    thread_end_work(thread);
    return false;
}

void thread_start_sources(struct thread *thread)
{
    for (uint32_t i = 0; i < process.plan.event_count; i++)
        event_source_start(&thread->sources[i], (int)i);
}

void thread_stop_sources(struct thread *thread)
{
    for (uint32_t i = 0; i < process.plan.event_count; i++)
        event_source_stop(&thread->sources[i]);
}

void thread_stop_all_sources(void)
{
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        while (thread->is_busy)
            syscall(SYS_sched_yield);
        thread_stop_sources(thread);
    }
}

/* No handler can tell that it has returned, but a thread that has run for a while since has left
 * it. One that does not run within the time allowed is taken to be asleep in its own code. */
void thread_await_end_of_samples(void)
{
    static const uint64_t TIMEOUT = 250 * MILLISECOND, ENOUGH = 100 * MICROSECOND;
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        thread->times_read_at = clock_read(cpu_clock_of(thread->id, EXACT_CPU_TIME));
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + TIMEOUT;
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        while (thread->id && thread != current_thread && clock_read(CLOCK_MONOTONIC) < deadline &&
               clock_read(cpu_clock_of(thread->id, EXACT_CPU_TIME)) <
                   thread->times_read_at + ENOUGH)
            syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0,
                    &(struct timespec){0, MILLISECOND});
}

uint64_t thread_queued_time(void)
{
    return procfs_read_queue_time("/proc/thread-self/schedstat");
}

static void name_stream(struct thread *thread, uint64_t queued_before)
{
    thread->stream.record->queue.reading = queued_before;
    thread->stream.record->thread_id = thread->stream.is_pooled ? 0 : thread->id;
    syscall(SYS_prctl, PR_GET_NAME, thread->stream.record->name);
}

bool thread_adopt(struct thread *thread, uint64_t start, uint64_t queued_before)
{
    if (!stream_open(&thread->stream, STREAM_THREAD, thread->number, start))
        return false;
    for (uint32_t i = 0; i < process.plan.event_count; i++) {
        const struct event *event = &process.plan.events[i];
        thread->sources[i] = (struct event_source){.event = event,
                                                   .charged = event->source == SOURCE_WALL_CLOCK
                                                                  ? start
                                                                  : thread->user_time_before +
                                                                        thread->system_time_before};
    }
    thread->last_point = start;
    thread->recorded_time = recording_time(start);
    thread->times_read_at = thread->ignore_until = thread->last_context = thread->cct_cache.depth =
        0;
    thread->has_waited = false;
    thread->is_ending_wait = false;
    thread->id = (pid_t)syscall(SYS_gettid);
    name_stream(thread, queued_before);
    return true;
}

void thread_read_times(struct thread *thread)
{
    struct arena_stream *record = thread->stream.record;
    uint64_t exact = clock_read(cpu_clock_of(thread->id, EXACT_CPU_TIME));
    uint64_t user_ticks = clock_read(cpu_clock_of(thread->id, TICKS_USER));
    uint64_t all_ticks = clock_read(cpu_clock_of(thread->id, TICKS_ALL));
    if (!exact)
        return;
    uint64_t system =
        all_ticks ? (unsigned __int128)exact * (all_ticks - user_ticks) / all_ticks : 0;
    uint64_t total = exact - MIN(thread->user_time_before + thread->system_time_before, exact);
    system = MIN(system - MIN(thread->system_time_before, system), total);
    record->user_time = thread->stream.earlier_user_time + total - system;
    record->system_time = thread->stream.earlier_system_time + system;
    record->changes++;

    struct rusage usage;
    if (thread == current_thread && syscall(SYS_getrusage, RUSAGE_THREAD, &usage) == 0) {
        process.record->peak_memory =
            MAX(process.record->peak_memory, usage.ru_maxrss * UINT64_C(1024));
        syscall(SYS_prctl, PR_GET_NAME, record->name);
    }
}

struct thread_times thread_times(const struct thread *thread)
{
    const struct stream *stream = &thread->stream;
    return (struct thread_times){
        thread->user_time_before + stream->record->user_time - stream->earlier_user_time,
        thread->system_time_before + stream->record->system_time - stream->earlier_system_time};
}

void thread_consider_leaving_pool(struct thread *thread, uint64_t now)
{
    struct thread_times times = thread_times(thread);
    uint64_t before = thread->user_time_before + thread->system_time_before;
    if (!process_record_is_deserved(times.user + times.system - before) ||
        !process_record_leave_pool(now) || !stream_leave_pool(&thread->stream, thread->number, now))
        return;
    thread->user_time_before = times.user;
    thread->system_time_before = times.system;
    thread->last_point = now;
    name_stream(thread, live_thread_count == 1 ? thread_queued_time() : 0);
}
