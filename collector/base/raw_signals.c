#include "collector/base/raw_signals.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/arch.h"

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

uint64_t signal_queue_size(void)
{
    struct rlimit queue = {0};
    syscall(SYS_prlimit64, 0, RLIMIT_SIGPENDING, NULL, &queue);
    return queue.rlim_cur;
}
