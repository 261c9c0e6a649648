/* Stands between the launcher and the program, so that neither can tell. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <unistd.h>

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

/* Call this first in a child. SIGKILL cannot be passed on, so the kernel is asked to do it. */
static inline void relay_follow_parent(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
}

/* Like fork, for `run` and the plugin. The parent is left ready for relay_until_exit; the child, or
 * a caller that gets none, has its signals as they were. */
static inline pid_t relay_fork(void)
{
    sigset_t all, inherited;
    struct sigaction on_child;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    pid_t parent = getpid(), child = fork();
    if (child > 0)
        return child;
    if (child == 0)
        relay_follow_parent(parent);
    sigaction(SIGCHLD, &on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    return child;
}

/* Ends this process in the way that the wait status tells of. Safe in a signal handler. */
_Noreturn void relay_exit(int wait_status);
