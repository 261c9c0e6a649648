/* The calls that a signal cuts short in spite of SA_RESTART: they fail with EINTR, or they transfer
 * less than was asked. This library is loaded only for events whose signal can arrive in the middle
 * of a call; restart.h has what is done for calls that do not come through here. No header may
 * declare these functions here. */
#include "collector/interpose/wrap.h"
#include "collector/sampling/eintr_hold.h"

/* A script may have taken the collector out of LD_PRELOAD and left this library in. */
#pragma weak profile_hpc_eintr_hold
#pragma weak profile_hpc_eintr_release
#pragma weak profile_hpc_eintr_mask
#define HOLD_SIGNAL(function)                                                                      \
    (profile_hpc_eintr_hold && profile_hpc_eintr_hold(function, __builtin_dwarf_cfa()))

/* `mask` names the argument that holds a signal mask for the wait, if there is one. */
#define GUARD_UNDER(name, mask)                                                                    \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        if (!HOLD_SIGNAL(REAL(name)))                                                              \
            return CALL_WITH_ANY(REAL(name));                                                      \
        mask;                                                                                      \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        profile_hpc_eintr_release();                                                               \
        return result;                                                                             \
    }
#define GUARD(name) GUARD_UNDER(name, (void)0)
#define MASK_IN(argument)                                                                          \
    sigset_t copy;                                                                                 \
    (argument) = (long)profile_hpc_eintr_mask((void *)(argument), &copy)

// clang-format off
GUARD(sleep) GUARD(usleep) GUARD(nanosleep) GUARD(clock_nanosleep) GUARD(thrd_sleep)
GUARD(pause) GUARD(sigtimedwait) GUARD(sigwaitinfo) GUARD_UNDER(sigsuspend, MASK_IN(a))

GUARD(poll) GUARD(__poll_chk) GUARD(select) GUARD(epoll_wait)
GUARD_UNDER(ppoll, MASK_IN(d)) GUARD_UNDER(__ppoll_chk, MASK_IN(d))
GUARD_UNDER(pselect, MASK_IN(f)) GUARD_UNDER(epoll_pwait, MASK_IN(e))

GUARD(sem_timedwait) GUARD(semop) GUARD(semtimedop) GUARD(msgrcv) GUARD(msgsnd)
GUARD(aio_suspend) GUARD(aio_suspend64)

GUARD(read) GUARD(__read_chk) GUARD(readv) GUARD(pread) GUARD(pread64) GUARD(__pread_chk)
GUARD(__pread64_chk) GUARD(preadv) GUARD(preadv64) GUARD(preadv2) GUARD(preadv64v2)
GUARD(write) GUARD(writev) GUARD(pwrite) GUARD(pwrite64) GUARD(pwritev) GUARD(pwritev64)
GUARD(pwritev2) GUARD(pwritev64v2) GUARD(sendfile) GUARD(sendfile64) GUARD(splice)
GUARD(copy_file_range) GUARD(fallocate) GUARD(fallocate64) GUARD(posix_fallocate)
GUARD(posix_fallocate64) GUARD(getrandom) GUARD(ioctl) GUARD(tcdrain) GUARD(tcsetattr)

GUARD(accept4) GUARD(__recv_chk) GUARD(recvfrom)
GUARD(__recvfrom_chk) GUARD(recvmsg) GUARD(recvmmsg) GUARD(sendto)
GUARD(sendmsg) GUARD(sendmmsg)
GUARD(accept) GUARD(connect) GUARD(recv) GUARD(send)

#ifndef STATIC_COLLECTOR
GUARD(sem_clockwait) GUARD_UNDER(epoll_pwait2, MASK_IN(e))

__attribute__((constructor)) static void find_wrapped_functions(void)
// clang-format on
{
    wrapped_publish_all();
}
#endif
