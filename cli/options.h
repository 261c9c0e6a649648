/* What the commands of profile-hpc-tools share: options, threads and the way to fail. */
#pragma once

#include <glib.h>

#include "common/util/error.h"

/* -j N: sets the number of OpenMP threads. */
#define JOBS_OPTION                                                                                \
    {                                                                                              \
        "jobs", 'j', 0, G_OPTION_ARG_CALLBACK, (gpointer)options_set_jobs, "Use N threads", "N"    \
    }
gboolean options_set_jobs(const char *option, const char *value, gpointer data, GError **error);

/* Parses the options and returns the `operand_count` operands, which `operands` names for the
 * usage line. Exits after --help, and with a message after a mistake. */
char **options_parse(int argc, char **argv, const GOptionEntry *entries, const char *operands,
                     int operand_count);

/* Prints the error and returns the exit status of a failed command. */
int command_failed(const struct error *error);
