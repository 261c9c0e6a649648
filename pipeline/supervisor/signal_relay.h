/* Passes signals from the launcher to the program, and stops and the exit status back, so that
 * neither can tell that the supervisor is between them. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "common/launch/fork_program.h"

struct signal_relay_options {
    void (*in_sentinel)(void *); /* called with `data` in the sentinel process; may be NULL */
    void *data;
    bool is_slurm_task;
};

/* Waits for a child and returns its wait status. Meanwhile the child gets, once, each signal that
 * is sent to the caller, and the caller stops and continues with it.
 *
 * All signals must be blocked. */
int signal_relay_wait(pid_t program, struct signal_relay_options options);

/* Exits, or dies of a signal, as `wait_status` says. Safe in a signal handler. */
_Noreturn void signal_relay_exit(int wait_status);
