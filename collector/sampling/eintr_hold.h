/* Blocks the sampling signal during a call that a signal would cut short. The samples arrive
 * when the call ends, and are charged to it. The collector exports this for eintr_guard/. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "collector/base/linkage.h"
#include "collector/restart/blocking_calls.h"

/* `caller_sp` is the stack pointer of the program's frame that calls `function`. Returns whether
 * the signal was held back, in which case the wait must be ended. Both keep errno. */
EXPORTED bool profile_hpc_eintr_hold(const void *function, const void *caller_sp);
EXPORTED void profile_hpc_eintr_release(void);

/* For a call that waits under a mask of its own: `copy`, holding the signal back too; or `mask`
 * itself if it cannot be read. */
EXPORTED const void *profile_hpc_eintr_mask(const void *mask, sigset_t *copy);

/* Makes a system call through the C library's syscall(), with the signal held back. */
long eintr_hold_system_call(any_function *real_syscall, struct system_call call);
