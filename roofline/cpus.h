/* Sets of processors. */
#pragma once

#include <sched.h>

/* The processors that this process was given, whatever OpenMP has bound it to since. */
const cpu_set_t *given_cpus(void);

/* Adds a list such as "0-3,8", or NULL, to a set. */
void cpus_add_list(cpu_set_t *cpus, const char *list);

/* A file under a processor's directory in /sys, without its newline; or NULL. */
char *cpu_property(int cpu, const char *name);

/* How many of `cpus` are in the list that such a file holds. */
unsigned cpus_listed_in(const cpu_set_t *cpus, int cpu, const char *name);

/* Keeps only `count` of `cpus`, on cores of their own as long as there are any. Returns how many
 * cores that is. */
unsigned cpus_narrow(cpu_set_t *cpus, unsigned count);
