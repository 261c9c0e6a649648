#include "collector/core/recording.h"

#include <sys/param.h>

#include "collector/core/process.h"

static uint64_t window_start, window_end;

/* One word, so that a signal handler never sees half of a change. Its lowest bit is set unless
 * recording is paused. The other bits hold recording_time() while it is paused, and otherwise
 * how far that lags behind the arena's clock. */
static _Atomic uint64_t state;

static uint64_t within_window(uint64_t now)
{
    return MIN(MAX(now, window_start), window_end);
}

void recording_start(uint64_t task_start)
{
    window_start = process.plan.delay ? task_start + process.plan.delay : 0;
    window_end = process.plan.duration ? task_start + process.plan.delay + process.plan.duration
                                       : UINT64_MAX;
    state = process.plan.paused ? 0 : 2 * window_start + 1;
}

bool recording_is_on(uint64_t now)
{
    return state & 1 && now >= window_start && now < window_end;
}

uint64_t recording_time(uint64_t now)
{
    uint64_t seen = state, time = seen / 2;
    return seen & 1 ? MAX(within_window(now), time) - time : time;
}

void recording_set_paused(bool paused)
{
    uint64_t seen = state, changed;
    do {
        if (!(seen & 1) == paused)
            return;
        uint64_t now = MAX(within_window(arena_now(&process.arena)), seen / 2);
        changed = 2 * (now - seen / 2) + !paused;
    } while (!atomic_compare_exchange_weak(&state, &seen, changed));
}
