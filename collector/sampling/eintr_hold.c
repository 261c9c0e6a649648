#include "collector/sampling/eintr_hold.h"

#include <errno.h>

#include "collector/base/linkage.h"
#include "collector/base/raw_signals.h"
#include "collector/base/safe_read.h"
#include "collector/core/process.h"
#include "collector/restart/blocking_calls.h"
#include "collector/sampling/sample.h"
#include "collector/sampling/thread.h"

/* Whether a sampling signal that is blocked already must stay so. It may be blocked merely
 * because a handler interrupted an earlier wait, or left it by longjmp; then the end of this
 * wait should unblock it. But on an alternate stack, and inside fork, it was blocked on purpose. */
static bool must_stay_blocked(void)
{
    stack_t stack;
    return syscall(SYS_sigaltstack, NULL, &stack) != 0 || stack.ss_flags & SS_ONSTACK ||
           fork_state.depth;
}

bool profile_hpc_eintr_hold(const void *function, const void *caller_sp)
{
    struct thread *thread = current_thread;
    if (!thread || !process.needs_eintr_guard || !process.is_sampled || !*process.is_original)
        return false;
    int saved_errno = errno;
    thread->has_waited = true;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    bool holds_back =
        !process.threads_setting_ids && !(mask & SAMPLING_MASK && must_stay_blocked());
    /* The place is noted now, so that it is known even if the job is killed while it waits. */
    if (holds_back)
        thread->stream.record->blocked_context =
            sample_context_of_call(thread, function, (uint64_t)caller_sp);
    signals_mask(SIG_SETMASK, holds_back ? mask | SAMPLING_MASK : mask);
    errno = saved_errno;
    return holds_back;
}

void profile_hpc_eintr_release(void)
{
    struct thread *thread = current_thread;
    if (thread)
        thread->is_ending_wait = true;
    if (!process.is_filtered)
        signals_mask(SIG_UNBLOCK, SAMPLING_MASK);
    if (thread) {
        thread->is_ending_wait = false;
        thread->stream.record->blocked_context = ROOT_CONTEXT;
    }
}

const void *profile_hpc_eintr_mask(const void *mask, sigset_t *copy)
{
    int saved_errno = errno;
    bool is_readable =
        safe_read(&(struct safe_reader){0}, (uint64_t)mask, copy, sizeof(signal_mask));
    errno = saved_errno;
    if (!is_readable)
        return mask;
    *(signal_mask *)copy |= SAMPLING_MASK;
    return copy;
}

long eintr_hold_system_call(any_function *real_syscall, struct system_call call)
{
    struct blocking_mask room;
    bool is_held = profile_hpc_eintr_hold(real_syscall, __builtin_dwarf_cfa());
    if (is_held) {
        int saved_errno = errno;
        blocking_call_mask_sampling(&call, &room);
        errno = saved_errno;
    }
    const long *a = call.arguments;
    long result = real_syscall(call.number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (is_held)
        profile_hpc_eintr_release();
    return result;
}
