/* Programs that install a seccomp filter, which may kill them for a system call of ours. */
#pragma once

#include <stdbool.h>

/* Every system call that the collector makes under a filter, but for those of perf events.
 * tests/collector/harmless_limits.bats samples a program that allows no others. */
// clang-format off
#define COLLECTOR_SYSTEM_CALLS(X) \
    X(clock_getres) X(clock_gettime) X(close) X(faccessat) X(fstat) X(futex) X(getcwd) X(geteuid) \
    X(getpid) X(getppid) X(getrusage) X(getsockopt) X(gettid) X(kill) X(lseek) X(madvise) \
    X(mlock2) X(mlockall) X(mmap) X(mprotect) X(mremap) X(munlock) X(munlockall) X(munmap) \
    X(newfstatat) X(openat) X(prctl) X(pread64) X(prlimit64) X(read) X(readlinkat) \
    X(rt_sigaction) X(rt_sigpending) X(rt_sigprocmask) X(rt_sigreturn) X(rt_tgsigqueueinfo) \
    X(sched_yield) X(sigaltstack) X(tgkill) X(timer_create) X(timer_delete) X(timer_settime) \
    X(uname)
#define PERF_EVENT_SYSTEM_CALLS(X) X(fcntl) X(ioctl) X(perf_event_open)
// clang-format on

/* Before a call of prctl or seccomp, with its first three arguments. If it would install a filter
 * that does not allow all of our calls, sampling ends first. */
void seccomp_before_prctl(long option, long mode, long filter);
void seccomp_before_call(long operation, long flags, long filter);
