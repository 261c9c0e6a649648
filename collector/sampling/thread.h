/* What the collector keeps for each thread. Each is one mapping, with the signal stack beneath
 * it. Only what is touched costs memory, and a later thread uses it again. */
#pragma once

#include "collector/core/call_path.h"
#include "collector/core/cct.h"
#include "collector/core/stream.h"
#include "collector/sampling/event_source.h"
#include "collector/sampling/signal_stack.h"
#include "collector/unwind/walk.h"

struct thread {
    /* Samples are worked on here, whichever stack the signal arrived on. */
    _Alignas(64) char work_stack[24 << 10];

    struct thread *next, *next_unused;
    _Atomic pid_t id; /* 0 while no thread has this */
    uint32_t number;
    void *(*routine)(void *);
    void *argument;
    struct signal_stack signal_stack;
    atomic_bool is_busy; /* is using its sources; see thread_begin_work */

    struct stream stream;
    struct thread_stack stack;
    uint64_t user_time_before, system_time_before; /* used before this program was started */
    uint64_t times_read_at;
    uint64_t last_point;    /* the time of the latest point on its timeline */
    uint64_t recorded_time; /* recording_time() at the last wall-clock sample */
    uint64_t ignore_until;  /* after a slow sample, the program gets as much time again */
    uint32_t last_context;

    atomic_bool has_waited;               /* may be holding the sampling signal back */
    volatile sig_atomic_t is_ending_wait; /* the signals that arrive were held back by that call */

    /* See path_hook.h. */
    volatile unsigned active_hooks;
    _Alignas(64) char hook_states[6 << 10];

    struct event_source sources[MAX_EVENTS];
    struct call_path path;
    struct cct_cache cct_cache;
};

extern __thread struct thread *current_thread;
/* Linked by `next`. Nothing is ever removed, so a signal handler may walk it. */
extern struct thread *_Atomic all_threads;

/* Makes `thread` describe the calling thread, and opens its stream. `queued_before` is
 * thread_queued_time() at `start`. */
bool thread_adopt(struct thread *thread, uint64_t start, uint64_t queued_before);

/* Brackets every use of the calling thread's sources. False, and then not to be ended, once the
 * process is no longer sampled. Signals must be blocked. */
bool thread_begin_work(struct thread *thread);
static inline void thread_end_work(struct thread *thread)
{
    atomic_store_explicit(&thread->is_busy, false, memory_order_release);
}

void thread_start_sources(struct thread *thread);
void thread_stop_sources(struct thread *thread);
/* Stops those of every thread. The process must be marked as no longer sampled. */
void thread_stop_all_sources(void);
/* After that, waits until no other thread is inside the handler of a sample. */
void thread_await_end_of_samples(void);

/* During a sample of a pooled thread: gives it a stream of its own, if it has earned one. */
void thread_consider_leaving_pool(struct thread *thread, uint64_t now);

/* Records a thread's user and system time; the calling thread's, or at exit another's. */
void thread_read_times(struct thread *thread);
/* Its CPU time at that reading, with what it used before exec. */
struct thread_times {
    uint64_t user, system;
};
struct thread_times thread_times(const struct thread *thread);
/* The kernel's count of the calling thread's wait for a core, which goes on through exec. */
uint64_t thread_queued_time(void);
