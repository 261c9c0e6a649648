#include "collector/lifecycle/fork.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/linkage.h"
#include "collector/base/lock.h"
#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/core/process_record.h"
#include "collector/lifecycle/thread_life.h"
#include "collector/sampling/signal_stack.h"
#include "collector/sampling/thread.h"
#include "collector/unwind/rule_cache.h"

#ifdef STATIC_COLLECTOR
#define MAY_BE_ABSENT
#define CAN_REGISTER true
#else
#define MAY_BE_ABSENT __attribute__((weak))
#define CAN_REGISTER (&register_atfork != NULL)
#endif

/* What pthread_atfork calls. Unlike that, it can be a weak reference. */
MAY_BE_ABSENT int register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                                  void *library) __asm__("__register_atfork");

#ifndef STATIC_COLLECTOR
PAD_THREAD_LOCAL_STORAGE(sizeof fork_state + sizeof(struct thread *));
#endif

/* The child must not inherit the cache of unwind rules half changed. And an older kernel starts a
 * fork all over when a signal arrives, so that a large process would never get through. */
static void before_fork(void)
{
    if (fork_state.depth++ || !(fork_state.is_guarded = process.is_sampled))
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    fork_state.was_blocked = mask & SAMPLING_MASK;
    while (!lock_take_for_fork(&rule_cache_lock))
        syscall(SYS_sched_yield);
    signals_mask(SIG_SETMASK, mask | SAMPLING_MASK);
}

static void after_fork(void)
{
    if (--fork_state.depth || !fork_state.is_guarded)
        return;
    lock_release(&rule_cache_lock);
    if (!fork_state.was_blocked)
        signals_mask(SIG_UNBLOCK, SAMPLING_MASK);
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    process.was_forked = true;
    if (process.is_sampled) {
        signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
        uint64_t now = arena_now(&process.arena);
        *process.is_original = true;
        process.is_sampled = process_record_adopt(process.record->program, now);
        if (process.is_sampled)
            thread_restart_after_fork(now);
        else if (current_thread)
            signal_stack_remove(&current_thread->signal_stack);
        signals_mask(SIG_SETMASK, mask);
    }
    if (!process.is_sampled)
        all_threads = current_thread = NULL;
    after_fork();
    errno = saved_errno;
}

bool fork_can_be_followed(void)
{
    return CAN_REGISTER;
}

void fork_follow(void)
{
    register_atfork(before_fork, after_fork, after_fork_in_child, NULL);
}
