#include "collector/core/quick_clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/core/process.h"

enum { LONGEST_READING = 1000, MAX_VALID_TICKS = 1 << 21, TRIES = 8 };

static struct quick_clock first;

/* False if the thread was interrupted, so that the two readings are not of one moment. */
static bool read_both(struct quick_clock *clock)
{
    uint64_t before = cycle_counter();
    clock->time = arena_now(&process.arena);
    clock->ticks = cycle_counter();
    return clock->ticks - before < LONGEST_READING;
}

static bool kernel_trusts_counter(void)
{
    char source[8] = "";
    long fd = syscall(SYS_openat, AT_FDCWD,
                      "/sys/devices/system/clocksource/clocksource0/current_clocksource",
                      O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    syscall(SYS_read, fd, source, sizeof source - 1);
    syscall(SYS_close, fd);
    return strcmp(source, "tsc\n") == 0;
}

void quick_clock_start(void)
{
    struct quick_clock reading = {0};
    for (int tries = !first.ticks && kernel_trusts_counter() ? TRIES : 0; tries && !first.ticks;
         tries--)
        if (read_both(&reading))
            first = reading;
}

/* Reads both clocks anew. The cycle counter is then trusted for 1/64 of the time over which its
 * rate has been measured, which keeps its error far below that of one reading. */
uint64_t quick_clock_set(struct quick_clock *clock)
{
    if (!first.ticks)
        return arena_now(&process.arena);
    clock->valid_ticks = 0;
    if (read_both(clock) && clock->ticks > first.ticks) {
        uint64_t ticks = clock->ticks - first.ticks;
        clock->scale = (uint64_t)((double)(clock->time - first.time) / (double)ticks * 0x1p32);
        clock->valid_ticks = MIN(ticks / 64, MAX_VALID_TICKS);
    }
    return clock->time;
}
