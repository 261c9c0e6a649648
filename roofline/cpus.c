#include "roofline/cpus.h"

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/util/rangeset.h"

static cpu_set_t startup_cpus;

/* With OMP_PROC_BIND or OMP_PLACES, libgomp binds this process to one core as it loads, and the
 * program would inherit that. Only .preinit_array runs sooner. */
static void note_cpus(void)
{
    sched_getaffinity(0, sizeof startup_cpus, &startup_cpus);
}
__attribute__((used,
               section(".preinit_array"))) static void (*const before_libraries)(void) = note_cpus;

const cpu_set_t *cpus_at_startup(void)
{
    return &startup_cpus;
}

void cpus_add_list(cpu_set_t *cpus, const char *list)
{
    AUTO_RANGESET listed = {0};
    rangeset_parse(&listed, list ?: "");
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (rangeset_has(&listed, cpu))
            CPU_SET(cpu, cpus);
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

/* The first processor in the list that such a file holds. */
static int first_listed(int cpu, const char *name, int otherwise)
{
    g_autofree char *list = cpu_property(cpu, name);
    return list && g_ascii_isdigit(*list) ? (int)MIN(strtol(list, NULL, 10), cpu) : otherwise;
}

struct cpu_place cpu_locate(int cpu)
{
    struct cpu_place place = {
        {[PART_CORE] = first_listed(cpu, "topology/thread_siblings_list", cpu),
         [PART_SOCKET] = first_listed(cpu, "topology/core_siblings_list", 0)}};
    for (int index = 0, first = place.in[PART_SOCKET]; first >= 0; index++) {
        g_autofree char *name = g_strdup_printf("cache/index%d/shared_cpu_list", index);
        place.in[PART_LAST_CACHE] = first;
        first = first_listed(cpu, name, -1);
    }
    return place;
}

/* Lower for a processor whose parts have fewer threads so far. */
static uint64_t load_at(const struct cpu_place *place, unsigned (*threads)[CPU_SETSIZE])
{
    uint64_t load = 0;
    for (enum cpu_part part = 0; part < PART_COUNT; part++)
        load = load * CPU_SETSIZE + threads[part][place->in[part]];
    return load;
}

struct cpu_choice cpus_choose(const cpu_set_t *cpus, unsigned count, struct cpu_place locate(int))
{
    struct cpu_choice choice = {0};
    struct cpu_place places[CPU_SETSIZE];
    unsigned threads[PART_COUNT][CPU_SETSIZE] = {0};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus))
            places[cpu] = locate(cpu);
    for (; count > 0; count--) {
        int best = -1;
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, cpus) && !CPU_ISSET(cpu, &choice.cpus) &&
                (best < 0 || load_at(&places[cpu], threads) < load_at(&places[best], threads)))
                best = cpu;
        if (best < 0)
            break;
        CPU_SET(best, &choice.cpus);
        for (enum cpu_part part = 0; part < PART_COUNT; part++)
            choice.used[part] += threads[part][places[best].in[part]]++ == 0;
    }
    return choice;
}
