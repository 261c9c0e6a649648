#include "collector/signals.h"

#include "collector/process.h"
#include "collector/restart.h"
#include "collector/sample.h"
#include "collector/wrap.h"

signal_mask signals_mask(int how, signal_mask mask)
{
    signal_mask old = 0;
    syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    return old;
}

struct kernel_sigaction signal_action(int number)
{
    struct kernel_sigaction action = {0};
    syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
    return action;
}

void signal_set_action(int number, const struct kernel_sigaction *action)
{
    syscall(SYS_rt_sigaction, number, action, NULL, sizeof action->mask);
}

struct kernel_sigaction signal_handle(int number, handler_function *handler, unsigned long flags,
                                      signal_mask mask)
{
    struct kernel_sigaction action = {handler, SA_SIGINFO | SA_RESTART | flags, NULL, mask};
    struct kernel_sigaction replaced = {0};
    arch_set_restorer(&action.flags, &action.restorer);
    syscall(SYS_rt_sigaction, number, &action, &replaced, sizeof mask);
    return replaced;
}

static handler_function *_Atomic glibc_handlers[2];

/* Returns whether the signal was glibc's own. */
static bool pass_to_glibc(int number, siginfo_t *information, void *context)
{
    handler_function *handler = glibc_handlers[number - CANCEL_SIGNAL];
    if (information->si_code != SI_TKILL)
        return false;
    if (process.needs_shield)
        restart_forbid(context);
    if (handler)
        handler(number, information, context);
    return true;
}

static void take_over(int number, handler_function *handler, unsigned long flags, signal_mask mask)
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

void signals_claim(void)
{
    take_over(SAMPLING_SIGNAL, on_sampling_signal, SA_ONSTACK, ALL_SIGNALS);
}

void signals_discard_samples(void)
{
    struct kernel_sigaction action = signal_action(SAMPLING_SIGNAL);
    signal_set_action(SAMPLING_SIGNAL, &(struct kernel_sigaction){.handler = (void *)SIG_IGN});
    signal_set_action(SAMPLING_SIGNAL, &action);
}

/* These start threads inside the C library, where the wrapper of pthread_create does not see it. */
#define MAY_START_A_THREAD(name)                                                                   \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        if (process.is_sampled)                                                                    \
            signals_claim();                                                                       \
        return result;                                                                             \
    }
MAY_START_A_THREAD(timer_create)
MAY_START_A_THREAD(mq_notify)
MAY_START_A_THREAD(aio_read)
MAY_START_A_THREAD(aio_read64)
MAY_START_A_THREAD(aio_write)
MAY_START_A_THREAD(aio_write64)
MAY_START_A_THREAD(aio_fsync)
MAY_START_A_THREAD(aio_fsync64)
MAY_START_A_THREAD(lio_listio)
MAY_START_A_THREAD(lio_listio64)
#ifndef STATIC_COLLECTOR
MAY_START_A_THREAD(getaddrinfo_a)
#endif

/* setuid and its kin wait until every thread has taken the sampling signal, which a thread in a
 * shielded call has blocked. glibc's other signal reaches it there, and unblocks the first. */
static atomic_int threads_setting_ids;

bool signals_must_pass(void)
{
    return threads_setting_ids;
}

static void on_unblock_request(int number, siginfo_t *information, void *context)
{
    if (!pass_to_glibc(number, information, context))
        *(signal_mask *)&((ucontext_t *)context)->uc_sigmask &= ~SAMPLING_MASK;
}

static void unblock_other_threads(void)
{
    siginfo_t request = {.si_signo = CANCEL_SIGNAL, .si_code = SI_QUEUE};
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        if (thread->id && thread != current_thread && thread->has_waited) {
            take_over(CANCEL_SIGNAL, on_unblock_request, 0, 0);
            syscall(SYS_rt_tgsigqueueinfo, process.pid, thread->id, CANCEL_SIGNAL, &request);
        }
}

#define SETS_IDS(name)                                                                             \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        if (!all_threads || process.is_filtered || syscall(SYS_getpid) != process.pid)             \
            return CALL_WITH_ANY(REAL(name));                                                      \
        threads_setting_ids++;                                                                     \
        unblock_other_threads();                                                                   \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        threads_setting_ids--;                                                                     \
        return result;                                                                             \
    }
SETS_IDS(setuid)
SETS_IDS(setgid)
SETS_IDS(seteuid)
SETS_IDS(setegid)
SETS_IDS(setreuid)
SETS_IDS(setregid)
SETS_IDS(setresuid)
SETS_IDS(setresgid)
SETS_IDS(setgroups)
#ifndef STATIC_COLLECTOR
SETS_IDS(initgroups)
#endif
