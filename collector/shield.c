/* The calls that a signal cuts short in spite of SA_RESTART: they fail with EINTR, or they transfer
 * less than was asked. This library is loaded only for events whose signal can arrive in the middle
 * of a call; restart.h has what is done for calls that do not come through here. No header may
 * declare these functions here. */
#include "collector/wait.h"

/* A script may have taken the collector out of LD_PRELOAD and left this library in. */
#pragma weak profile_hpc_wait_begin
#pragma weak profile_hpc_wait_end
#pragma weak profile_hpc_wait_mask
#define BEGIN_WAIT(function)                                                                       \
    (profile_hpc_wait_begin && profile_hpc_wait_begin(function, __builtin_dwarf_cfa()))

/* `mask` names the argument that holds a signal mask for the wait, if there is one. */
#define SHIELD_UNDER(name, mask)                                                                   \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        if (!BEGIN_WAIT(REAL(name)))                                                               \
            return CALL_WITH_ANY(REAL(name));                                                      \
        mask;                                                                                      \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        profile_hpc_wait_end();                                                                    \
        return result;                                                                             \
    }
#define SHIELD(name) SHIELD_UNDER(name, (void)0)
#define MASK_IN(argument)                                                                          \
    sigset_t copy;                                                                                 \
    (argument) = (long)profile_hpc_wait_mask((void *)(argument), &copy)

// clang-format off
SHIELD(sleep) SHIELD(usleep) SHIELD(nanosleep) SHIELD(clock_nanosleep) SHIELD(thrd_sleep)
SHIELD(pause) SHIELD(sigtimedwait) SHIELD(sigwaitinfo) SHIELD_UNDER(sigsuspend, MASK_IN(a))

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
SHIELD(accept) SHIELD(connect) SHIELD(recv) SHIELD(send)

#ifndef STATIC_COLLECTOR
SHIELD(sem_clockwait) SHIELD_UNDER(epoll_pwait2, MASK_IN(e))

__attribute__((constructor)) static void find_wrapped_functions(void)
// clang-format on
{
    wrapped_publish_all();
}
#endif
