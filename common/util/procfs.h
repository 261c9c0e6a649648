/* What /proc tells of another process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct procfs_stat {
    char name[16];
    char state; /* 'R', 'S', 'T' and so on */
    pid_t parent;
    uint64_t start; /* in clock ticks since boot */
};

bool procfs_read_stat(pid_t pid, struct procfs_stat *stat);

/* The value that a variable had when the process started, to be freed; "" if it had none. NULL if
 * the environment cannot be read. */
char *procfs_variable(pid_t pid, const char *name);

/* The signals that are pending for the whole process. Test the set with procfs_has_signal. */
uint64_t procfs_pending_signals(pid_t pid);

static inline bool procfs_has_signal(uint64_t set, int signal)
{
    return set >> (signal - 1) & 1;
}

/* Whether a signal or a debugger has stopped any of its threads, or a SIGSTOP is about to. */
bool procfs_is_stopped(pid_t pid);
