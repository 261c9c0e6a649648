/* Sets of processors. */
#pragma once

#include <sched.h>

/* The processors that this process was given, whatever OpenMP has bound it to since. */
const cpu_set_t *cpus_at_startup(void);

/* Adds a list such as "0-3,8", or NULL, to a set. */
void cpus_add_list(cpu_set_t *cpus, const char *list);

/* A file under a processor's directory in /sys, without its newline; or NULL. */
char *cpu_property(int cpu, const char *name);

/* How many of `cpus` are in the list that such a file holds. */
unsigned cpus_listed_in(const cpu_set_t *cpus, int cpu, const char *name);

/* What processors share, in the order in which threads avoid sharing it. */
enum cpu_part { PART_CORE, PART_SOCKET, PART_LAST_CACHE, PART_COUNT };

struct cpu_place {
    int in[PART_COUNT]; /* each part is known by its first processor */
};
struct cpu_place cpu_locate(int cpu);

struct cpu_choice {
    cpu_set_t cpus;
    unsigned used[PART_COUNT]; /* how many of each part they lie on */
};

/* Up to `count` of `cpus`, as far apart as the scheduler puts threads that are not bound. */
struct cpu_choice cpus_choose(const cpu_set_t *cpus, unsigned count, struct cpu_place locate(int));
