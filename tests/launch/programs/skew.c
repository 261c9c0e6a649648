/* A library to preload, for a node whose clock is an hour fast and is not kept by NTP. */
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int status = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME)
        time->tv_sec += 3600;
    return status;
}

int adjtimex(struct timex *discipline)
{
    (void)discipline;
    return TIME_ERROR;
}
