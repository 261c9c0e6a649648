/* Deadlines for work that uses a file system. A process that waits for a file server can be
 * neither interrupted nor, at times, killed. So the work runs in a child, which is left behind if
 * it gets stuck. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/util/clock.h"

/* For `finish` and `collect`, which lose nothing by being started again. */
#define WATCHDOG_TIMEOUT (30 * SECOND)

enum { WATCHDOG_STALLED = -1 };

/* Calls `work` in a child that has no open file but stderr, and exits with its value. Returns the
 * child's wait status, or WATCHDOG_STALLED once it has made no progress for `timeout` nanoseconds.
 * SIGINT, SIGTERM and SIGHUP are passed on. */
int watchdog_run(int (*work)(void *), void *data, uint64_t timeout);

/* As watchdog_run, for work that ends in `finish`. Tells the user if that stalled or was killed. */
void watchdog_finish(int (*work)(void *), void *data, const char *result);

/* Like message_print, but gives up if stderr is a file whose server does not answer. */
__attribute__((format(printf, 1, 2))) void watchdog_print(const char *format, ...);

/* A number that changes when a thread of the process computes, reads, writes or goes on to another
 * system call. 0 if there is no such process. */
uint64_t watchdog_activity(pid_t pid);
