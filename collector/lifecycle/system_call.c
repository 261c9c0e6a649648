/* syscall(), by which a program can do what the other wrappers are there to see. */
#include <sys/syscall.h>

#include "collector/base/linkage.h"
#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/exec.h"
#include "collector/lifecycle/memory_lock.h"
#include "collector/lifecycle/program_stack.h"
#include "collector/lifecycle/seccomp.h"
#include "collector/restart/blocking_calls.h"
#include "collector/sampling/eintr_hold.h"

/* These two stand apart, since a function that takes the address of a variable makes no jumps. */

__attribute__((noinline)) static bool can_be_cut_short(long number, long b, long d)
{
    return blocking_call_find(&(struct system_call){number, {[1] = b, [3] = d}});
}

__attribute__((noinline)) static long wait_in(void *real, long number, long a, long b, long c,
                                              long d, long e, long f)
{
    return eintr_hold_system_call(as_any_function(real),
                                  (struct system_call){number, {a, b, c, d, e, f}});
}

/* The last call is a jump, since the child of a raw clone or vfork cannot return through us. */
WRAPPER(TAIL_CALLS long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    switch (number) {
    case SYS_prctl:
        seccomp_before_prctl(a, b, c);
        break;
    case SYS_seccomp:
        seccomp_before_call(a, b, c);
        break;
    case SYS_mlockall:
        if (memory_lock_concerns_us())
            return memory_lock_all((int)a);
        break;
    case SYS_sigaltstack:
        return program_stack_exchange((const stack_t *)a, (stack_t *)b);
    case SYS_execve:
        return exec_at(AT_FDCWD, (const char *)a, (char *const *)b, (char *const *)c, 0);
    case SYS_execveat:
        return exec_at((int)a, (const char *)b, (char *const *)c, (char *const *)d, (int)e);
    default:
        if (process.needs_eintr_guard && can_be_cut_short(number, b, d))
            return wait_in(REAL(syscall), number, a, b, c, d, e, f);
    }
    return as_any_function(REAL(syscall))(number, a, b, c, d, e, f);
}
