/* Keeps the supervisor and the program stopped together, or running together.
 *
 * The supervisor cannot do that alone: it cannot catch SIGSTOP, and once stopped it cannot see the
 * program continue or die. The kernel tells only a parent of a stop, so a process in a session of
 * its own, which no signal to the group reaches, looks at the supervisor ten times a second. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In shared memory. The supervisor writes it, and the monitor reads it. */
struct stop_monitor {
    pid_t pid;
    _Atomic pid_t sentinel;
    _Atomic bool is_following;       /* the supervisor stops itself, because the program has */
    _Atomic uint32_t continue_count; /* of the SIGCONTs that the supervisor has taken */
};

/* NULL if there can be no monitor. */
struct stop_monitor *stop_monitor_start(pid_t program);
void stop_monitor_end(struct stop_monitor *monitor);
