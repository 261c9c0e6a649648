#include "cli/options.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "common/error.h"
#include "common/failure.h"

enum { MOST_JOBS = 1024 };

gboolean options_set_jobs(const char *option, const char *value, gpointer data, GError **error)
{
    (void)data;
    guint64 jobs;
    if (!g_ascii_string_to_unsigned(value, 10, 1, MOST_JOBS, &jobs, NULL))
        return error_set(error, "%s takes a number from 1 to %d, not '%s'", option, MOST_JOBS,
                         value);
    omp_set_num_threads((int)jobs);
    return TRUE;
}

char **options_parse(int argc, char **argv, const GOptionEntry *entries, const char *operands,
                     int operand_count)
{
    g_autofree char *name = g_strconcat("profile-hpc ", argv[0], NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(operands);
    g_option_context_set_summary(context, command_find(argv[0])->summary);
    g_option_context_add_main_entries(context, entries, NULL);

    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        say("%s; see `%s --help`", error->message, name);
        exit(EXIT_USAGE);
    }
    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1;
    if (argc - first != operand_count) {
        say("usage: %s [OPTION]... %s", name, operands);
        exit(EXIT_USAGE);
    }
    return argv + first;
}

int command_failed(const GError *error)
{
    say("%s", error->message);
    return EXIT_FAILURE;
}
