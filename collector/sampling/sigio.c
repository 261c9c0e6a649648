#include "collector/sampling/sigio.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/raw_signals.h"
#include "collector/core/process.h"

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

void sigio_expect(void)
{
    is_expected = true;
    if (signal_action(SIGIO).handler)
        return;
    struct kernel_sigaction replaced = signal_handle(SIGIO, on_sigio, SA_ONSTACK, ALL_SIGNALS);
    /* Another thread has just installed the program's own handler; put that back. */
    if (replaced.handler && replaced.handler != on_sigio)
        signal_set_action(SIGIO, &replaced);
}

void sigio_after_action(int number)
{
    if (number == SIGIO && is_expected && process.is_sampled)
        sigio_expect();
}

bool sigio_is_handler(const void *handler)
{
    return handler == (const void *)on_sigio;
}
