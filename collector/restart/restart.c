#include "collector/restart/restart.h"

#include <errno.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <unistd.h>

#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/restart/blocking_calls.h"

enum descriptor_kind { OTHER_FILE, PIPE_OR_TERMINAL, SOCKET, ENDLESS_DEVICE };

static enum descriptor_kind kind_of(long fd)
{
    struct stat status;
    if (syscall(SYS_fstat, fd, &status) != 0)
        return OTHER_FILE;
    unsigned driver = S_ISCHR(status.st_mode) ? major(status.st_rdev) : 0;
    if (S_ISFIFO(status.st_mode) || driver == TTY_MAJOR || driver == TTYAUX_MAJOR ||
        driver == UNIX98_PTY_SLAVE_MAJOR)
        return PIPE_OR_TERMINAL;
    enum { ZERO = 5, URANDOM = 9 };
    unsigned device = minor(status.st_rdev);
    bool is_endless = driver == MEM_MAJOR && (device == ZERO || device == URANDOM);
    return S_ISSOCK(status.st_mode) ? SOCKET : is_endless ? ENDLESS_DEVICE : OTHER_FILE;
}

static bool has_timeout(long fd, int option)
{
    struct timeval timeout = {0};
    syscall(SYS_getsockopt, fd, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout});
    return timerisset(&timeout);
}

static bool is_stream_socket(long fd)
{
    int type = 0;
    syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

static signal_mask mask_of(const ucontext_t *context)
{
    return *(const signal_mask *)&context->uc_sigmask;
}

/* Whether any of these signals has a handler that lacks all of `flags`. */
static bool any_is_handled(signal_mask signals, unsigned long flags)
{
    for (signals &= ~SAMPLING_MASK; signals; signals &= signals - 1) {
        struct kernel_sigaction action = signal_action(__builtin_ctzll(signals) + 1);
        if ((uintptr_t)action.handler > (uintptr_t)SIG_IGN && !(action.flags & flags))
            return true;
    }
    return false;
}

/* The signals that will arrive as soon as the sample ends. */
static signal_mask signals_due(const ucontext_t *context)
{
    signal_mask pending = 0;
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    return pending & ~mask_of(context);
}

/* Whether our signal can be what made this call fail with EINTR. */
static bool is_our_interruption(const ucontext_t *context, struct system_call call)
{
    const struct blocking_call *known = blocking_call_find(&call);
    if (!known)
        return false;
    /* A call that lets in signals which are otherwise blocked is there to be interrupted, and its
     * caller would miss one for good that came just before ours. */
    struct blocking_mask room;
    if (blocking_call_mask_sampling(&call, &room))
        return !any_is_handled(mask_of(context) & ~room.mask, 0);
    long fd = call.arguments[0];
    /* The wait of an open for a FIFO or a device is one that SA_RESTART takes care of. */
    struct stat status;
    if (call.number == SYS_openat &&
        syscall(SYS_newfstatat, fd, call.arguments[1], &status, 0) == 0)
        return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    enum descriptor_kind kind = known->flags & BLOCKING_ON_DESCRIPTOR ? kind_of(fd) : OTHER_FILE;
    if (kind == SOCKET)
        return has_timeout(fd, SO_RCVTIMEO) || has_timeout(fd, SO_SNDTIMEO);
    return kind != PIPE_OR_TERMINAL || call.number == SYS_ioctl;
}

/* If the call would have gone on after transferring `done` bytes, turns it into one for the rest.
 */
static bool take_rest_of_transfer(struct system_call *call, long done)
{
    long *buffer = &call->arguments[call->number == SYS_getrandom ? 0 : 1], *size = buffer + 1;
    long fd = call->arguments[0], flags = call->arguments[3];
    bool goes_on = false;
    if (done >= *size)
        return false;
    if (call->number == SYS_getrandom)
        goes_on = true;
    else if (call->number == SYS_write || call->number == SYS_sendto)
        goes_on = kind_of(fd) != OTHER_FILE;
    else if (call->number == SYS_read)
        goes_on = kind_of(fd) == ENDLESS_DEVICE;
    else if (call->number == SYS_recvfrom)
        goes_on = flags & MSG_WAITALL && !(flags & (MSG_PEEK | MSG_OOB)) && is_stream_socket(fd);
    *buffer += done;
    *size -= done;
    return goes_on;
}

/* The calls that programs give a time limit by alarm(), and a handler without SA_RESTART. */
static bool waits_until_interrupted(long number)
{
    return number == SYS_read || number == SYS_readv || number == SYS_write ||
           number == SYS_wait4 || number == SYS_waitid || number == SYS_flock ||
           number == SYS_fcntl || number == SYS_openat || number == SYS_recvfrom ||
           number == SYS_accept;
}

bool restart_after_sample(ucontext_t *interrupted, bool by_wall_clock)
{
    struct system_call call;
    long result;
    enum restart_state state = restart_inspect(interrupted, &call, &result);
    /* A signal that came during the sample would, without us, have found the call still waiting. */
    if (state == CALL_REWOUND && waits_until_interrupted(call.number) &&
        any_is_handled(signals_due(interrupted), SA_RESTART))
        restart_fail(interrupted);
    if (state != CALL_ENDED || (result <= 0 && result != -EINTR))
        return false;

    bool is_known = restart_identify(interrupted, &call);
    if (is_known && !(result > 0 ? take_rest_of_transfer(&call, result)
                                 : is_our_interruption(interrupted, call)))
        return false;
    if ((!is_known && result > 0) || any_is_handled(signals_due(interrupted), 0))
        return false;
    long done = result > 0 ? result : 0;
    if (is_known && !process.threads_setting_ids && restart_repeat(interrupted, &call, done, true))
        return true;
    /* Unless the signal is held back, each sample would start the call's time limit again. */
    bool can_end = is_known &&
                   !(by_wall_clock && blocking_call_find(&call)->flags & BLOCKING_RESTARTS_TIMEOUT);
    if (!(can_end && restart_repeat(interrupted, &call, done, false)))
        process_note("a sample cut short a system call that the program makes by its own "
                     "instructions, and that could not be made again");
    return false;
}
