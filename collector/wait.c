#include "collector/wait.h"

#include <errno.h>

#include "collector/process.h"
#include "collector/sample.h"
#include "collector/signals.h"

/* The signal may be blocked because a handler has interrupted a wait; or because it has left one
 * by longjmp, and then this wait's end must unblock it. Only on an alternate stack must it stay. */
static bool must_stay_blocked(void)
{
    stack_t stack;
    return syscall(SYS_sigaltstack, NULL, &stack) != 0 || stack.ss_flags & SS_ONSTACK ||
           process_is_forking();
}

bool profile_hpc_wait_begin(const void *function, const void *caller_sp)
{
    struct thread *thread = current_thread;
    if (!thread || !process.needs_shield || !process.is_sampled || !*process.is_no_copy)
        return false;
    int saved_errno = errno;
    thread->has_waited = true;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    bool holds_back = !signals_must_pass() && !(mask & SAMPLING_MASK && must_stay_blocked());
    /* The place is noted now, so that it is known even if the job is killed while it waits. */
    if (holds_back)
        thread->stream.record->resting_context =
            sample_context_of_call(thread, function, (uint64_t)caller_sp);
    signals_mask(SIG_SETMASK, holds_back ? mask | SAMPLING_MASK : mask);
    errno = saved_errno;
    return holds_back;
}

void profile_hpc_wait_end(void)
{
    struct thread *thread = current_thread;
    if (thread)
        thread->is_ending_wait = true;
    if (!process.is_filtered)
        signals_mask(SIG_UNBLOCK, SAMPLING_MASK);
    if (thread) {
        thread->is_ending_wait = false;
        thread->stream.record->resting_context = ROOT_CONTEXT;
    }
}

const void *profile_hpc_wait_mask(const void *mask, sigset_t *copy)
{
    int saved_errno = errno;
    bool is_readable = memory_read(&(struct memory){0}, (uint64_t)mask, copy, sizeof(signal_mask));
    errno = saved_errno;
    if (!is_readable)
        return mask;
    *(signal_mask *)copy |= SAMPLING_MASK;
    return copy;
}

long wait_in_system_call(any_function *real_syscall, struct system_call call)
{
    struct blocking_mask room;
    bool is_held = profile_hpc_wait_begin(real_syscall, __builtin_dwarf_cfa());
    if (is_held) {
        int saved_errno = errno;
        blocking_call_mask_sampling(&call, &room);
        errno = saved_errno;
    }
    const long *a = call.arguments;
    long result = real_syscall(call.number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (is_held)
        profile_hpc_wait_end();
    return result;
}
