/* Which events can interrupt a system call. The collector asks this too. */
#include <string.h>
#include <sys/utsname.h>

#include "common/events/events.h"

/* Since these releases, a CPU-time timer fires on the way back from a system call, not inside. */
static bool cpu_timers_spare_system_calls(void)
{
    struct utsname system;
    uname(&system);
    if (strcmp(system.machine, "x86_64") == 0)
        return strverscmp(system.release, "5.10") >= 0;
    return strcmp(system.machine, "aarch64") == 0 && strverscmp(system.release, "5.16") >= 0;
}

/* A hardware counter that counts only in user mode can still overflow so shortly before a system
 * call that its interrupt arrives inside it. The kernel's software events have no such delay. */
static bool can_interrupt_a_call(const struct event *event)
{
    if (event->source == SOURCE_CPU_CLOCK)
        return !cpu_timers_spare_system_calls();
    return event->source != SOURCE_PERF || event->perf_type != PERF_TYPE_SOFTWARE;
}

bool events_need_eintr_guard(const struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (can_interrupt_a_call(&events[i]))
            return true;
    return false;
}
