/* Opening files inside the program, where it cannot notice.
 *
 * A descriptor of ours, however short-lived, could take the number that another thread expects from
 * its next open or dup; and closing it would drop the process's POSIX locks on that file. So the
 * work is done by a short-lived thread with a table of descriptors of its own. Like a fork, making
 * that table holds some of the program's files for a moment, so this is for what is done seldom.
 *
 * The function may use 4 KiB of stack, and sees the caller's thread-local variables. Where no such
 * thread can be had, it is called directly. Safe in a signal handler. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* For a process that is about to start another, and so to copy its whole table anyway. */
void private_fds_call(void (*function)(void *), void *argument);

/* Calls it directly if there is no other thread that could notice, and before Linux 5.9. */
void private_fds_call_if_threaded(void (*function)(void *), void *argument);

/* Of the threads that run or are being created. lifecycle/thread_life.c keeps it. */
extern atomic_uint live_thread_count;

/* Whether the calling thread has a filter, so that we should do without every call that
 * lifecycle/seccomp.h does not list. */
bool seccomp_is_active(void);
