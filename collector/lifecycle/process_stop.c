#include "collector/lifecycle/process_stop.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/core/recording.h"
#include "collector/interpose/wrap.h"
#include "collector/sampling/flush.h"
#include "collector/sampling/sampling_signal.h"
#include "collector/sampling/signal_stack.h"
#include "collector/sampling/thread.h"
#include "common/launch/contract.h"

void process_flush(void)
{
    uint64_t now = arena_now(&process.arena);
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        if (thread == current_thread) {
            flush_thread(thread);
        } else if (thread->id && thread->stream.record) {
            thread_read_times(thread);
            /* The writer charges a blocked thread from wall_charged on (arena_pending_time).
             * Move that forward, so that only the time during which recording was on remains. */
            uint64_t open = recording_time(now) - MIN(thread->recorded_time, recording_time(now));
            if (thread->stream.record->wall_charged + open < now)
                thread->stream.record->wall_charged = now - open;
        }
    }
    process.record->end = arena_now(&process.arena);
}

void process_end(int status, void *data)
{
    (void)status, (void)data;
    if (!process_is_ours())
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (current_thread && thread_begin_work(current_thread)) {
        thread_stop_sources(current_thread);
        thread_end_work(current_thread);
    }
    process_flush();
    signals_mask(SIG_SETMASK, mask);
}

void process_step_aside(const char *note)
{
    if (!process_is_ours())
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (atomic_exchange(&process.is_sampled, false)) {
        thread_stop_all_sources();
        sampling_signal_discard();
        thread_await_end_of_samples();
        process_flush();
        process_note(note);
    }
    if (current_thread)
        signal_stack_remove(&current_thread->signal_stack);
    current_thread = NULL;
    signals_mask(SIG_SETMASK, mask);
}

void process_hide_arena_from_children(void)
{
    char *address = getenv(ARENA_VARIABLE);
    if (address && *address)
        *address = 'x';
}

void process_step_aside_for_filter(void)
{
    /* The child of vfork must leave its parent's memory alone. */
    if (process.is_filtered || (*process.is_original && syscall(SYS_getpid) != process.pid))
        return;
    process_step_aside("a process was sampled only until it installed a seccomp filter that "
                       "forbids some of the collector's system calls");
    process.is_filtered = true;
    process_hide_arena_from_children();
}

#define ENDS_AT_ONCE(name)                                                                         \
    WRAPPER(void, name, (int status))                                                              \
    {                                                                                              \
        process_end(status, NULL);                                                                 \
        REAL(name)(status);                                                                        \
    }
ENDS_AT_ONCE(_exit)
ENDS_AT_ONCE(_Exit)
