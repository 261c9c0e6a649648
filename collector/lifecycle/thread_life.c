#include "collector/lifecycle/thread_life.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/linkage.h"
#include "collector/base/lock.h"
#include "collector/base/pages.h"
#include "collector/base/private_fds.h"
#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/core/stream.h"
#include "collector/lifecycle/program_stack.h"
#include "collector/sampling/flush.h"
#include "collector/sampling/path_hook.h"
#include "collector/sampling/sampling_signal.h"
#include "collector/sampling/short_threads.h"
#include "collector/sampling/signal_stack.h"
#include "collector/sampling/thread.h"
#include "collector/unwind/walk.h"

enum { MAX_GUARDS = 4096 };

static pthread_key_t exit_key;
static _Atomic uint32_t last_number;

/* Guards unused_threads, and the growth of all_threads. */
static struct lock threads_lock;
static struct thread *unused_threads;

/* A handler that asks for an alternate stack, in a thread that has none of its own, runs on ours.
 * Without us it would have had the whole ordinary stack, so ours is large where that is free. */
static struct thread *thread_allocate(void)
{
    size_t stack_size = pages_are_limited() ? 64 << 10 : 2 << 20;
    char *guard = profile_hpc_pages_map(process.page_size + stack_size + sizeof(struct thread));
    if (!guard)
        return NULL;
    /* Guards use up mappings, which a program with very many threads needs for its own. */
    if (last_number < MAX_GUARDS)
        syscall(SYS_mprotect, guard, process.page_size, PROT_NONE);
    struct thread *thread = (struct thread *)(guard + process.page_size + stack_size);
    thread->signal_stack.ours =
        (stack_t){.ss_sp = guard + process.page_size, .ss_size = stack_size};
    return thread;
}

static struct thread *thread_claim(void)
{
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    lock_take(&threads_lock);
    struct thread *thread = unused_threads;
    if (thread) {
        unused_threads = thread->next_unused;
    } else if ((thread = thread_allocate())) {
        thread->next = all_threads;
        all_threads = thread;
    }
    live_thread_count += thread != NULL;
    lock_release(&threads_lock);
    signals_mask(SIG_SETMASK, mask);
    return thread;
}

void thread_release(struct thread *thread)
{
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    lock_take(&threads_lock);
    thread->id = 0;
    live_thread_count--;
    thread->next_unused = unused_threads;
    unused_threads = thread;
    lock_release(&threads_lock);
    signals_mask(SIG_SETMASK, mask);
}

static void thread_end(void *data)
{
    struct thread *thread = data;
    if (!process_is_ours())
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (thread_begin_work(thread)) {
        thread_stop_sources(thread);
        thread_end_work(thread);
    }
    short_threads_end(thread);
    thread->stream.record->taken_at = 0;
    signal_stack_remove(&thread->signal_stack);
    current_thread = NULL;
    thread_release(thread);
    signals_mask(SIG_SETMASK, mask);
}

static void thread_begin(struct thread *thread)
{
    current_thread = thread;
    pthread_setspecific(exit_key, thread);
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    program_stack_replace(&thread->signal_stack);
    sampling_signal_claim();
    if (thread_begin_work(thread)) {
        thread_start_sources(thread);
        thread_end_work(thread);
    }
    signals_mask(SIG_SETMASK, mask & ~SAMPLING_MASK);
}

void thread_start_first(uint64_t start, uint64_t user_time_before, uint64_t system_time_before)
{
    extern void *const initial_stack_pointer __asm__("__libc_stack_end") __attribute__((weak));
    struct thread *thread = thread_claim();
    if (!thread || pthread_key_create(&exit_key, thread_end) != 0)
        return;
    thread->user_time_before = user_time_before;
    thread->system_time_before = system_time_before;
    stack_start(&thread->stack, (uint64_t)initial_stack_pointer, true);
    if (!thread_adopt(thread, start, thread_queued_time()))
        return;
    flush_into(thread, &thread->stream, FRAME_LOADING);
    thread_read_times(thread);
    thread_begin(thread);
}

void thread_restart_after_fork(uint64_t now)
{
    threads_lock = (struct lock){0};
    short_threads_reset();
    unused_threads = NULL;
    last_number = 0;
    live_thread_count = 1;
    struct thread *thread = current_thread;
    all_threads = thread;
    if (!thread)
        return;
    thread->next = NULL;
    thread->is_busy = false;
    thread->number = 0;
    thread->user_time_before = thread->system_time_before = 0;
    thread->stream = (struct stream){0};
    if (thread_adopt(thread, now, 0)) {
        thread_start_sources(thread);
    } else {
        all_threads = current_thread = NULL;
        pthread_setspecific(exit_key, NULL);
        signal_stack_remove(&thread->signal_stack);
    }
}

/* The routine is a tail call, so that the program's own backtraces do not change. */
TAIL_CALLS void *thread_run(void *data)
{
    struct thread *thread = data;
    void *(*routine)(void *) = thread->routine;
    void *argument = thread->argument;
    thread->user_time_before = thread->system_time_before = 0;
    path_hooks_reset(thread);
    stack_start(&thread->stack, (uint64_t)__builtin_dwarf_cfa(), false);
    if (process.is_sampled && thread_adopt(thread, arena_now(&process.arena), 0))
        thread_begin(thread);
    else
        thread_release(thread);
    return routine(argument);
}

struct thread *thread_prepare(void *(*routine)(void *), void *argument)
{
    struct thread *thread = thread_claim();
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
        thread->number = ++last_number;
    }
    return thread;
}
