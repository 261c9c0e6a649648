/* Taking a sample: from the signal to the thread's values and timeline. */
#pragma once

#include "collector/core/call_path.h"
#include "collector/sampling/thread.h"

void sample_on_signal(const siginfo_t *information, ucontext_t *context);

/* The functions below must be called with all signals blocked. */

static inline void sample_call_on_work_stack(struct thread *thread, void (*function)(void *),
                                             void *argument)
{
    arch_call_on_stack(argument, function, thread->work_stack + sizeof thread->work_stack);
}

/* The child of the root, such as "main thread", for a path that ended in this way. */
uint32_t sample_entry(enum path_end end, bool is_main);

/* The context of thread->path, beneath the function at `outermost` unless that is 0. */
uint32_t sample_context_of_path(struct thread *thread, uint64_t outermost);

/* The context of a call to `callee` from the frame whose stack pointer is `caller_sp`. */
uint32_t sample_context_of_call(struct thread *thread, const void *callee, uint64_t caller_sp);
