/* What /proc tells of a process. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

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

/* How long a thread has waited for a processor, in nanoseconds: the second number in its file
 * `schedstat`. 0 if that cannot be read. Safe in a signal handler, and bypasses wrappers of I/O. */
static inline uint64_t procfs_read_queue_time(const char *schedstat)
{
    char numbers[64] = "";
    long fd = syscall(SYS_openat, AT_FDCWD, schedstat, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    syscall(SYS_read, fd, numbers, sizeof numbers - 1);
    syscall(SYS_close, fd);
    const char *at = numbers;
    while (*at && *at++ != ' ')
        continue;
    uint64_t time = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        time = time * 10 + (*at - '0');
    return time;
}
