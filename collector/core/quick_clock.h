/* The arena's clock for one thread, at less than half its cost: between readings of it, the cycle
 * counter says how much time has passed. Starts as {0}. */
#pragma once

#include <stdint.h>

struct quick_clock {
    uint64_t ticks, time; /* at the last reading */
    uint64_t valid_ticks; /* how long that serves */
    uint64_t scale;       /* nanoseconds in 2^32 ticks */
    uint64_t latest;
};

/* On other processors clock_gettime costs hardly more than the counter behind it. */
static inline uint64_t cycle_counter(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* Once for the process. Without it, or if the kernel distrusts the counter, it is not used. */
void quick_clock_start(void);
uint64_t quick_clock_set(struct quick_clock *clock);

/* Always advances, so that a call lasts at least 1 ns even if the clock is set back during it. */
static inline uint64_t quick_clock_read(struct quick_clock *clock)
{
    uint64_t passed = clock->valid_ticks ? cycle_counter() - clock->ticks : 0;
    uint64_t now = passed < clock->valid_ticks ? clock->time + (passed * clock->scale >> 32)
                                               : quick_clock_set(clock);
    return clock->latest = now > clock->latest ? now : clock->latest + 1;
}
