#include "collector/base/private_fds.h"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/raw_signals.h"
#include <sched.h>

/* In a static executable, `clone` could be a function of the program's. */
int libc_clone(int (*function)(void *), void *stack, int flags, void *argument,
               ...) __asm__("__clone");

atomic_uint live_thread_count;

struct private_call {
    void (*function)(void *);
    void *argument;
    bool may_copy_table;
};

static int run_privately(void *data)
{
    /* Older headers lack these. The number is the same on every processor. */
    enum { CLOSE_RANGE_CALL = 436, UNSHARE_FIRST = 2 };
    const struct private_call *call = data;
    /* Before Linux 5.9, the only way to a table of one's own is to copy all that is in it. */
    if (syscall(CLOSE_RANGE_CALL, 0, ~0U, UNSHARE_FIRST) != 0 && call->may_copy_table)
        syscall(SYS_unshare, CLONE_FILES);
    call->function(call->argument);
    return 0;
}

/* The wait is on a futex, because that of CLONE_VFORK would keep SIGSTOP from stopping us. */
static void call_in_thread(struct private_call call)
{
    _Alignas(64) char stack[5 << 10];
    _Atomic pid_t id = 0;
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID | CLONE_UNTRACED;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (seccomp_is_active() ||
        libc_clone(run_privately, stack + sizeof stack, flags, &call, &id, NULL, &id) < 0)
        call.function(call.argument);
    for (pid_t running; (running = id);)
        syscall(SYS_futex, &id, FUTEX_WAIT, running, NULL);
    signals_mask(SIG_SETMASK, mask);
}

void private_fds_call(void (*function)(void *), void *argument)
{
    call_in_thread((struct private_call){function, argument, true});
}

void private_fds_call_if_threaded(void (*function)(void *), void *argument)
{
    if (live_thread_count > 1)
        call_in_thread((struct private_call){function, argument, false});
    else
        function(argument);
}

bool seccomp_is_active(void)
{
    return syscall(SYS_prctl, PR_GET_SECCOMP) > 0;
}
