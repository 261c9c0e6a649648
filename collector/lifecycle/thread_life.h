/* The start and the end of a thread's sampling. */
#pragma once

#include "collector/sampling/thread.h"

/* Starts sampling the first thread of a program, which has already used some time. */
void thread_start_first(uint64_t start, uint64_t user_time_before, uint64_t system_time_before);
/* In the child of fork, which has only the calling thread, and none of its timers or perf
 * events. */
void thread_restart_after_fork(uint64_t now);

/* For a thread that is about to be created, whose routine is to be thread_run. NULL without memory.
 * Release it if the thread could not be created. */
struct thread *thread_prepare(void *(*routine)(void *), void *argument);
void *thread_run(void *data);
void thread_release(struct thread *thread);
