#pragma once

#include <time.h>

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Uses this much CPU time, in the function where it stands. A sample in the clock's system call
 * would be taken from that function, so the clock is read only about once a millisecond. Each
 * multiplication waits for the last, which takes much the same time on any processor. */
#define BURN(seconds)                                                                              \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                             \
        for (unsigned i = 0, product = 3; i < 1000000; i++, product *= product)                    \
    __asm__ volatile("" : "+r"(product))

#define APART __attribute__((noipa))
