/* Which events can interrupt a system call. The collector asks this too. */
#include <string.h>
#include <sys/utsname.h>

#include "common/events.h"

/* Since these releases, a CPU-time timer fires on the way back from a system call, not inside. */
static bool cpu_timers_spare_system_calls(void)
{
    struct utsname system;
    uname(&system);
    if (strcmp(system.machine, "x86_64") == 0)
        return strverscmp(system.release, "5.10") >= 0;
    return strcmp(system.machine, "aarch64") == 0 && strverscmp(system.release, "5.16") >= 0;
}

bool events_need_shield(const struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (events[i].source == SOURCE_WALL_CLOCK ||
            (events[i].source == SOURCE_CPU_CLOCK && !cpu_timers_spare_system_calls()))
            return true;
    return false;
}
