/* What the collector keeps for each thread. Each is one mapping, of which only what is touched
 * costs memory, and is used again by a later thread. */
#pragma once

#include "collector/openmp.h"
#include "collector/source.h"
#include "collector/stream.h"
#include "collector/tree.h"

struct thread {
    char guard[64 << 10];
    /* The program's own handlers also run here, if they ask for an alternate stack. */
    char signal_stack[2 << 20];
    /* Samples are worked on here, whichever stack the signal arrived on. */
    _Alignas(64) char work_stack[64 << 10];

    struct thread *next, *next_unused;
    _Atomic pid_t id; /* 0 while no thread has this */
    uint32_t number;
    void *(*routine)(void *);
    void *argument;
    stack_t program_signal_stack;

    struct stream stream;
    struct stack stack;
    uint64_t user_time_before, system_time_before; /* used before this program was started */
    uint64_t times_read_at;
    uint64_t last_point;   /* the time of the latest point on its time line */
    uint64_t open_time;    /* the gate's clock at the last wall-clock sample */
    uint64_t ignore_until; /* so that a slow sample is followed by as much time for the program */
    uint32_t last_context;

    atomic_bool has_waited;               /* in a shielded call, and so may be in one now */
    volatile sig_atomic_t is_ending_wait; /* the signals that arrive were held back by that call */

    struct team team;
    uint32_t serial_context; /* of its latest sample outside any parallel region */
    unsigned region_count;   /* how many it has open */

    struct source sources[MOST_EVENTS];
    struct region regions[DEEPEST_NESTING];
    struct path path;
    struct trail trail;
};

extern __thread struct thread *current_thread;
/* Only ever grows. */
extern struct thread *_Atomic all_threads;

/* Starts sampling the first thread of a program, which has already used some time. */
void thread_start_first(uint64_t start, uint64_t user_time_before, uint64_t system_time_before);
/* In a fork's child, where the calling thread is the only one and no source has come along. */
void thread_restart_after_fork(uint64_t now);

void thread_start_sources(struct thread *thread);
void thread_stop_sources(struct thread *thread);

/* The stream that the calling thread's counts belong in just now: its own, or, once the process has
 * had very many short threads that counted, theirs for as long as this may be one too. */
struct arena_stream *thread_tally_keeper(const struct thread *thread);

/* Records a thread's user and system time; the calling thread's, or at exit another's. */
void thread_read_times(struct thread *thread);
/* Charges the calling thread's time since its last sample. Signals must be blocked. */
void thread_settle(struct thread *thread);
