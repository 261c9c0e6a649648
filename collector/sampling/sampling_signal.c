#include "collector/sampling/sampling_signal.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/restart/restart.h"
#include "collector/sampling/sample.h"

/* What glibc had installed for its two signals, CANCEL_SIGNAL and SAMPLING_SIGNAL. */
static handler_function *_Atomic glibc_handlers[2];

/* Returns whether the signal was glibc's own. glibc sends both by tgkill, and we never do. */
static bool pass_to_glibc(int number, siginfo_t *information, void *context)
{
    handler_function *handler = glibc_handlers[number - CANCEL_SIGNAL];
    if (information->si_code != SI_TKILL)
        return false;
    if (process.needs_eintr_guard)
        restart_forbid(context);
    if (handler)
        handler(number, information, context);
    return true;
}

static void install_handler(int number, handler_function *handler, unsigned long flags,
                            signal_mask mask)
{
    struct kernel_sigaction action = signal_action(number);
    if (action.handler == handler)
        return;
    if ((void *)action.handler != (void *)SIG_DFL && (void *)action.handler != (void *)SIG_IGN)
        glibc_handlers[number - CANCEL_SIGNAL] = action.handler;
    signal_handle(number, handler, flags, mask);
}

static void on_sampling_signal(int number, siginfo_t *information, void *context)
{
    if (!pass_to_glibc(number, information, context))
        sample_on_signal(information, context);
}

void sampling_signal_claim(void)
{
    install_handler(SAMPLING_SIGNAL, on_sampling_signal, SA_ONSTACK, ALL_SIGNALS);
}

void sampling_signal_discard(void)
{
    struct kernel_sigaction action = signal_action(SAMPLING_SIGNAL);
    signal_set_action(SAMPLING_SIGNAL, &(struct kernel_sigaction){.handler = (void *)SIG_IGN});
    signal_set_action(SAMPLING_SIGNAL, &action);
}

static void on_unblock_request(int number, siginfo_t *information, void *context)
{
    if (!pass_to_glibc(number, information, context))
        *(signal_mask *)&((ucontext_t *)context)->uc_sigmask &= ~SAMPLING_MASK;
}

/* glibc's other signal is never blocked, and so can carry the request. */
void sampling_signal_unblock_in(pid_t thread)
{
    siginfo_t request = {.si_signo = CANCEL_SIGNAL, .si_code = SI_QUEUE};
    install_handler(CANCEL_SIGNAL, on_unblock_request, 0, 0);
    syscall(SYS_rt_tgsigqueueinfo, process.pid, thread, CANCEL_SIGNAL, &request);
}
