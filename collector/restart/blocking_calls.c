#include "collector/restart/blocking_calls.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "collector/base/raw_signals.h"
#include "collector/base/safe_read.h"

/* Older headers lack these. Their numbers are the same on every processor. */
enum { CALL_IO_URING_ENTER = 426, CALL_EPOLL_PWAIT2 = 441 };

enum { FD = BLOCKING_ON_DESCRIPTOR, TIMEOUT = BLOCKING_RESTARTS_TIMEOUT };

// clang-format off
static const struct blocking_call calls[] = {
    {SYS_futex, TIMEOUT, 0}, {SYS_nanosleep, TIMEOUT, 0}, {SYS_clock_nanosleep, TIMEOUT, 0},
    {SYS_ppoll, 0, 4}, {SYS_pselect6, 0, 6}, {SYS_epoll_pwait, TIMEOUT, 5},
    {CALL_EPOLL_PWAIT2, TIMEOUT, 5}, {SYS_rt_sigsuspend, 0, 1}, {SYS_rt_sigtimedwait, TIMEOUT, 0},
    {SYS_io_getevents, TIMEOUT, 0}, {CALL_IO_URING_ENTER, TIMEOUT, 0}, {SYS_getrandom, 0, 0},
#ifdef SYS_io_pgetevents
    {SYS_io_pgetevents, TIMEOUT, 6},
#endif
#ifdef SYS_poll
    {SYS_poll, TIMEOUT, 0}, {SYS_select, 0, 0}, {SYS_epoll_wait, TIMEOUT, 0}, {SYS_pause, 0, 0},
#endif
#ifdef SYS_semop
    {SYS_semop, 0, 0},
#endif
#ifdef SYS_semtimedop
    {SYS_semtimedop, TIMEOUT, 0},
#endif
#ifdef SYS_msgrcv
    {SYS_msgrcv, 0, 0}, {SYS_msgsnd, 0, 0},
#endif

    {SYS_read, FD | TIMEOUT, 0}, {SYS_readv, FD | TIMEOUT, 0}, {SYS_write, FD | TIMEOUT, 0},
    {SYS_writev, FD | TIMEOUT, 0}, {SYS_recvfrom, FD | TIMEOUT, 0}, {SYS_recvmsg, FD | TIMEOUT, 0},
    {SYS_recvmmsg, FD | TIMEOUT, 0}, {SYS_sendto, FD | TIMEOUT, 0}, {SYS_sendmsg, FD | TIMEOUT, 0},
    {SYS_sendmmsg, FD | TIMEOUT, 0}, {SYS_accept, FD | TIMEOUT, 0}, {SYS_accept4, FD | TIMEOUT, 0},
    {SYS_connect, FD | TIMEOUT, 0}, {SYS_sendfile, FD | TIMEOUT, 0}, {SYS_ioctl, FD, 0},

    /* Lustre and FUSE can give these up for a signal. */
    {SYS_pread64, FD, 0}, {SYS_pwrite64, FD, 0}, {SYS_preadv, FD, 0}, {SYS_pwritev, FD, 0},
    {SYS_fallocate, FD, 0}, {SYS_ftruncate, FD, 0}, {SYS_fsync, FD, 0}, {SYS_fdatasync, FD, 0},
    {SYS_getdents64, FD, 0}, {SYS_fstat, FD, 0}, {SYS_newfstatat, 0, 0}, {SYS_openat, 0, 0},
#ifdef SYS_stat
    {SYS_stat, 0, 0}, {SYS_lstat, 0, 0},
#endif
};
// clang-format on

static bool is_timed_futex_wait(const struct system_call *call)
{
    long operation = call->arguments[1] & FUTEX_CMD_MASK;
    return call->arguments[3] && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

const struct blocking_call *blocking_call_find(const struct system_call *call)
{
    if (call->number == SYS_futex && !is_timed_futex_wait(call))
        return NULL;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (calls[i].number == call->number)
            return &calls[i];
    return NULL;
}

bool blocking_call_mask_sampling(struct system_call *call, struct blocking_mask *room)
{
    const struct blocking_call *known = blocking_call_find(call);
    if (!known || !known->mask_argument)
        return false;
    struct safe_reader memory = {0};
    long *argument = &call->arguments[known->mask_argument - 1];
    /* There is no seventh argument for the mask's size, so the sixth refers to both. */
    bool is_reference = known->mask_argument == 6;
    if ((is_reference &&
         !safe_read(&memory, *argument, &room->reference, sizeof room->reference)) ||
        !safe_read(&memory, is_reference ? (long)room->reference.mask : *argument, &room->mask,
                   sizeof room->mask))
        return false;
    room->mask |= SAMPLING_MASK;
    room->reference.mask = &room->mask;
    *argument = is_reference ? (long)&room->reference : (long)&room->mask;
    return true;
}
