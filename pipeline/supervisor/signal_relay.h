/* Stands between the launcher and the program, so that neither can tell. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "common/launch/fork_program.h"

struct signal_relay_options {
    void (*standby)(void *); /* runs in a process that lasts as long as the child */
    void *data;
    bool is_slurm_task;
};

/* Waits for a child and returns its wait status. Meanwhile the child gets, once, each signal that
 * is sent to the caller, and the caller stops and continues with it.
 *
 * All signals must be blocked. */
int signal_relay_wait(pid_t program, struct signal_relay_options options);

/* Ends this process in the way that the wait status tells of. Safe in a signal handler. */
_Noreturn void signal_relay_exit(int wait_status);
