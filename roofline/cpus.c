#include "roofline/cpus.h"

#include <glib.h>
#include <stdlib.h>

static cpu_set_t cpus_at_start;

/* With OMP_PROC_BIND or OMP_PLACES, libgomp binds this process to one core as it loads, and the
 * program would inherit that. Only .preinit_array runs sooner. */
static void note_cpus(void)
{
    sched_getaffinity(0, sizeof cpus_at_start, &cpus_at_start);
}
__attribute__((used,
               section(".preinit_array"))) static void (*const before_libraries)(void) = note_cpus;

const cpu_set_t *given_cpus(void)
{
    return &cpus_at_start;
}

void cpus_add_list(cpu_set_t *cpus, const char *list)
{
    for (char *rest; list && g_ascii_isdigit(*list); list = rest + (*rest == ',')) {
        long cpu = strtol(list, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : cpu;
        for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
}

char *cpu_property(int cpu, const char *name)
{
    g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%d/%s", cpu, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : NULL;
}

unsigned cpus_listed_in(const cpu_set_t *cpus, int cpu, const char *name)
{
    g_autofree char *list = cpu_property(cpu, name);
    cpu_set_t listed = {0};
    cpus_add_list(&listed, list);
    CPU_AND(&listed, &listed, cpus);
    return (unsigned)CPU_COUNT(&listed);
}

unsigned cpus_narrow(cpu_set_t *cpus, unsigned count)
{
    cpu_set_t chosen = {0};
    unsigned cores = 0;
    count = MIN(count, (unsigned)CPU_COUNT(cpus));
    for (unsigned siblings = 0; count > 0; siblings++)
        for (int cpu = 0; cpu < CPU_SETSIZE && count > 0; cpu++)
            if (CPU_ISSET(cpu, cpus) && !CPU_ISSET(cpu, &chosen) &&
                cpus_listed_in(&chosen, cpu, "topology/thread_siblings_list") <= siblings) {
                CPU_SET(cpu, &chosen);
                cores += siblings == 0;
                count--;
            }
    *cpus = chosen;
    return cores;
}
