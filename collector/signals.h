/* The sampling signal.
 *
 * It is one of the two that glibc keeps for itself. The library refuses to let a program block,
 * catch, ignore or wait for those, so nothing that a program does with signals touches sampling,
 * and sampling touches none of its signals. glibc uses this one to make all threads follow a
 * setuid; it sends it with tgkill, and we pass those on. */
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

/* Installs the sampling signal's handler. glibc puts its own there when the first thread is
 * created, so this must be called again after anything that may have done so. */
void signals_claim(void);

/* Drops the samples that are on their way to any thread. */
void signals_discard_samples(void);

/* Before a perf event starts: keeps a full queue of signals from killing the program. */
void overflow_expect(void);
/* After the program has read or set a signal's action. */
void overflow_after_action(int number);
/* Whether a handler is ours, and must be shown as the default. */
bool overflow_is_handler(const void *handler);

/* Whether a thread is waiting for all others to take glibc's signal, so that none may block it. */
bool signals_must_pass(void);
