/* The user's program, run to be timed and run again to be counted. */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>

/* The processors that this process was given, whatever OpenMP has bound it to since. */
const cpu_set_t *given_cpus(void);

/* Measures the program into a result, without finishing it. Sets its status as a shell shows it. */
bool run_timed(char **program, const char *result, bool samples_instructions, int *status,
               GError **error);

/* Runs it under callgrind, which writes into `folder`, with its output discarded. The error says
 * why nothing was counted, and what to do. */
bool run_counted(char **program, const char *folder, GError **error);
