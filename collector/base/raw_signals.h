/* Signal masks and actions by system call, because glibc hides the sampling signal.
 *
 * glibc keeps signals 32 and 33 for itself, and lets no program block, catch, ignore or wait for
 * them. Samples use 33, so they and the program's signals cannot disturb each other. glibc uses
 * 33 to make all threads follow a setuid; sampling/sampling_signal.c passes those on. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum { CANCEL_SIGNAL = 32, SAMPLING_SIGNAL = 33 };

typedef uint64_t signal_mask;
static const signal_mask SAMPLING_MASK = 1ULL << (SAMPLING_SIGNAL - 1), ALL_SIGNALS = UINT64_MAX;

/* Changes the calling thread's mask as sigprocmask does, and returns the old one. */
signal_mask signals_mask(int how, signal_mask mask);

typedef void handler_function(int, siginfo_t *, void *);
struct kernel_sigaction {
    handler_function *handler;
    unsigned long flags;
    void (*restorer)(void);
    signal_mask mask;
};
struct kernel_sigaction signal_action(int number);
void signal_set_action(int number, const struct kernel_sigaction *action);

/* Installs a handler, with SA_SIGINFO, SA_RESTART and `flags`. Returns the action that it replaced.
 */
struct kernel_sigaction signal_handle(int number, handler_function *handler, unsigned long flags,
                                      signal_mask mask);

/* How many signals may be queued for all of the user's processes: ulimit -i. */
uint64_t signal_queue_size(void);
