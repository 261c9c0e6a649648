/* The calls that a signal cuts short in spite of SA_RESTART: they fail with EINTR, or they transfer
 * less than was asked. This library is loaded only for events whose signal can arrive in the middle
 * of a call. No header may declare these functions here. */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "collector/wait.h"

/* A script may have taken the collector out of LD_PRELOAD and left this library in. */
#pragma weak profile_hpc_wait_begin
#pragma weak profile_hpc_wait_end
#pragma weak profile_hpc_wait_mask
#define BEGIN_WAIT(function)                                                                       \
    (profile_hpc_wait_begin && profile_hpc_wait_begin(function, __builtin_dwarf_cfa()))

/* `mask` names the argument that holds a signal mask for the wait, if there is one. */
#define SHIELD_AS(wrapper, name, mask)                                                             \
    wrapper(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        if (!BEGIN_WAIT(REAL(name)))                                                               \
            return CALL_WITH_ANY(REAL(name));                                                      \
        mask;                                                                                      \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        profile_hpc_wait_end();                                                                    \
        return result;                                                                             \
    }
#define SHIELD_UNDER(name, mask) SHIELD_AS(WRAPPER, name, mask)
#define SHIELD(name) SHIELD_UNDER(name, (void)0)
/* For names that programs give to variables. Calls found by dlsym then go unshielded, which for a
 * socket matters only if it has a time limit. */
#define SHIELD_NAMESAKE(name) SHIELD_AS(VERSIONED_WRAPPER, name, (void)0)
#define MASK_IN(argument)                                                                          \
    sigset_t copy;                                                                                 \
    (argument) = (long)profile_hpc_wait_mask((void *)(argument), &copy)

// clang-format off
SHIELD(sleep) SHIELD(usleep) SHIELD(nanosleep) SHIELD(clock_nanosleep) SHIELD(thrd_sleep)
SHIELD(sigtimedwait) SHIELD(sigwaitinfo) SHIELD_UNDER(sigsuspend, MASK_IN(a))

SHIELD(poll) SHIELD(__poll_chk) SHIELD(select) SHIELD(epoll_wait)
SHIELD_UNDER(ppoll, MASK_IN(d)) SHIELD_UNDER(__ppoll_chk, MASK_IN(d))
SHIELD_UNDER(pselect, MASK_IN(f)) SHIELD_UNDER(epoll_pwait, MASK_IN(e))

SHIELD(sem_timedwait) SHIELD(semop) SHIELD(semtimedop) SHIELD(msgrcv) SHIELD(msgsnd)
SHIELD(aio_suspend) SHIELD(aio_suspend64)

SHIELD(read) SHIELD(__read_chk) SHIELD(readv) SHIELD(pread) SHIELD(pread64) SHIELD(__pread_chk)
SHIELD(__pread64_chk) SHIELD(preadv) SHIELD(preadv64) SHIELD(preadv2) SHIELD(preadv64v2)
SHIELD(write) SHIELD(writev) SHIELD(pwrite) SHIELD(pwrite64) SHIELD(pwritev) SHIELD(pwritev64)
SHIELD(pwritev2) SHIELD(pwritev64v2) SHIELD(sendfile) SHIELD(sendfile64) SHIELD(splice)
SHIELD(copy_file_range) SHIELD(fallocate) SHIELD(fallocate64) SHIELD(posix_fallocate)
SHIELD(posix_fallocate64) SHIELD(getrandom) SHIELD(ioctl) SHIELD(tcdrain) SHIELD(tcsetattr)

SHIELD(accept4) SHIELD(__recv_chk) SHIELD(recvfrom)
SHIELD(__recvfrom_chk) SHIELD(recvmsg) SHIELD(recvmmsg) SHIELD(sendto)
SHIELD(sendmsg) SHIELD(sendmmsg)

SHIELD_NAMESAKE(accept) SHIELD_NAMESAKE(connect) SHIELD_NAMESAKE(recv) SHIELD_NAMESAKE(send)
SHIELD_NAMESAKE(pause)

#ifndef STATIC_COLLECTOR
SHIELD(sem_clockwait) SHIELD_UNDER(epoll_pwait2, MASK_IN(e))

static bool may_be_cut_short(long number, long futex_operation, long futex_timeout)
// clang-format on
{
    switch (number) {
    case SYS_futex:
        futex_operation &= FUTEX_CMD_MASK;
        return futex_timeout &&
               (futex_operation == FUTEX_WAIT || futex_operation == FUTEX_WAIT_BITSET);
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
    case SYS_pause:
#endif
#ifdef SYS_io_uring_enter
    case SYS_io_uring_enter:
#endif
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_rt_sigtimedwait:
    case SYS_io_getevents:
    case SYS_getrandom:
    case SYS_read:
    case SYS_write:
        return true;
    default:
        return false;
    }
}

WRAPPER(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    any_function *real = as_any_function(REAL(syscall));
    if (!may_be_cut_short(number, b, d) || !BEGIN_WAIT(real))
        return real(number, a, b, c, d, e, f);
    long result = real(number, a, b, c, d, e, f);
    profile_hpc_wait_end();
    return result;
}

__attribute__((constructor)) static void find_wrapped_functions(void)
{
    wrapped_find_all();
}
#endif
