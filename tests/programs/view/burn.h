#pragma once

#include <time.h>

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Uses this much CPU time, in the function where it stands. */
#define BURN(seconds)                                                                              \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                             \
        for (volatile int i = 0; i < 200000; i++)                                                  \
    continue

#define APART __attribute__((noipa))
