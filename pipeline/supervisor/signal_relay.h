/* Stands between the launcher and the program, so that neither can tell. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "common/launch/relay_fork.h"

struct relay_options {
    void (*standby)(void *); /* runs in a process that lasts as long as the child */
    void *data;
    bool is_slurm_task;
};

/* Waits for a child and returns its wait status. Meanwhile the child gets, once, each signal that
 * is sent to the caller, and the caller stops and continues with it.
 *
 * All signals must be blocked. */
int relay_until_exit(pid_t program, struct relay_options options);

/* Ends this process in the way that the wait status tells of. Safe in a signal handler. */
_Noreturn void relay_exit(int wait_status);
