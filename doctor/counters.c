#include <glib.h>
#include <stdlib.h>

#include "common/events/events.h"
#include "doctor/doctor.h"

static bool check_event(const char *topic, const char *name, const char *remedy)
{
    struct event event;
    struct error cause;
    bool works = event_parse(&event, name, HIGHEST_RATE, &cause) && event_probe(&event, &cause);
    if (works)
        doctor_report(DOCTOR_OK, topic, "%s can be sampled", name);
    else
        doctor_report(DOCTOR_LIMIT, topic, "%s cannot be sampled: %s\n%s", name, cause.message,
                      remedy);
    return works;
}

void doctor_check_counters(void)
{
    g_autofree char *level = NULL;
    g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &level, NULL, NULL);
    long paranoia = level ? strtol(level, NULL, 10) : 2;
    if (paranoia > 2) /* even if root, who is exempt, runs this check */
        doctor_report(DOCTOR_LIMIT, "perf events",
                      "kernel.perf_event_paranoid is %ld, which leaves users only the timers\n"
                      "sysctl kernel.perf_event_paranoid=2",
                      paranoia);
    else if (check_event("perf events", "CPU-CLOCK", "allow perf_event_open in this container") &&
             paranoia == 2)
        doctor_report(
            DOCTOR_LIMIT, "kernel",
            "kernel.perf_event_paranoid is 2, so users' counters leave out the kernel\n"
            "sysctl kernel.perf_event_paranoid=1, if your policy allows; CPUTIME is whole as it "
            "is");
    check_event("counters", "CYCLES",
                "expose the counters to this machine, or stop what holds them; CPUTIME stands in");
    check_event("PAPI", "PAPI_TOT_INS",
                "where counters work, build with a PAPI that is newer than this processor");
}
