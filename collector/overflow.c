/* A perf event that cannot queue its signal raises SIGIO instead, whose default is to kill. The
 * queue is the user's, for all processes together, and one thread that blocks our signal by a raw
 * system call can fill it.
 *
 * So while there may be a perf event, a handler stands in for SIGIO's default action. The program
 * is shown the default, and its own handler replaces ours. */
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/process.h"
#include "collector/signals.h"
#include "collector/wrap.h"

static atomic_bool is_expected;

static void on_sigio(int number, siginfo_t *information, void *context)
{
    (void)context;
    /* A program that found this handler by a system call of its own may pass signals on to it. */
    if (signal_action(number).handler != on_sigio)
        return;
    if (information->si_code == SI_KERNEL) {
        process_note("some samples were lost or late, because the queue of signals was full (see "
                     "ulimit -i)");
        return;
    }
    signal_set_action(number, &(struct kernel_sigaction){0});
    syscall(SYS_tgkill, syscall(SYS_getpid), syscall(SYS_gettid), number);
    signals_mask(SIG_UNBLOCK, 1ULL << (number - 1));
}

void overflow_expect(void)
{
    is_expected = true;
    if (signal_action(SIGIO).handler)
        return;
    struct kernel_sigaction replaced = signal_handle(SIGIO, on_sigio, SA_ONSTACK, ALL_SIGNALS);
    /* Another thread was quicker. */
    if (replaced.handler && replaced.handler != on_sigio)
        signal_set_action(SIGIO, &replaced);
}

bool overflow_after_action(int number, const void *old_handler)
{
    if (number == SIGIO && is_expected)
        overflow_expect();
    return old_handler == (const void *)on_sigio;
}

#define SETS_HANDLER(wrapper, name)                                                                \
    wrapper(void *, name, (int number, void *handler))                                             \
    {                                                                                              \
        void *old = REAL(name)(number, handler);                                                   \
        return overflow_after_action(number, old) ? (void *)SIG_DFL : old;                         \
    }
SETS_HANDLER(WRAPPER, bsd_signal)
SETS_HANDLER(WRAPPER, sysv_signal)
SETS_HANDLER(WRAPPER, __sysv_signal)
/* Programs give these two names to variables, whose uses the static linker would wrap as well. */
#ifndef STATIC_COLLECTOR
SETS_HANDLER(VERSIONED_WRAPPER, signal)
SETS_HANDLER(VERSIONED_WRAPPER, sigset)
#endif
