#include "collector/descriptors.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/seccomp.h"
#include "collector/signals.h"
#include "collector/thread.h"

/* In a static executable, `clone` could be a function of the program's. */
int libc_clone(int (*function)(void *), void *stack, int flags, void *argument,
               ...) __asm__("__clone");

struct call {
    void (*function)(void *);
    void *argument;
};

static int run_privately(void *data)
{
    /* Older headers lack these. The number is the same on every processor. */
    enum { CLOSE_RANGE_CALL = 436, UNSHARE_FIRST = 2 };
    const struct call *call = data;
    /* Before Linux 5.9, the only way to a table of one's own is to copy all that is in it. */
    if (syscall(CLOSE_RANGE_CALL, 0, ~0U, UNSHARE_FIRST) != 0)
        syscall(SYS_unshare, CLONE_FILES);
    call->function(call->argument);
    return 0;
}

void descriptors_call_privately(void (*function)(void *), void *argument)
{
    _Alignas(64) char stack[5 << 10];
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                CLONE_VFORK | CLONE_UNTRACED;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (seccomp_is_active() || libc_clone(run_privately, stack + sizeof stack, flags,
                                          &(struct call){function, argument}) < 0)
        function(argument);
    signals_mask(SIG_SETMASK, mask);
}

void descriptors_call_unseen(void (*function)(void *), void *argument)
{
    if (thread_count > 1)
        descriptors_call_privately(function, argument);
    else
        function(argument);
}
