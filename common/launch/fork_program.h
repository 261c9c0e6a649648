/* Forking the program, for `run` and the plugin, so that its parent can become its supervisor. */
#pragma once

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Call this first in a child. A parent cannot forward SIGKILL, so the kernel is asked to. */
static inline void fork_die_with_parent(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
}

/* Like fork. The parent is left with all signals blocked, as signal_relay_wait needs. The child, or
 * the caller if fork fails, keeps the signal mask and the SIGCHLD action that it had. */
static inline pid_t fork_program(void)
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
        fork_die_with_parent(parent);
    sigaction(SIGCHLD, &on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    return child;
}
