/* profile-hpc roofline: a profile with each hot loop placed under this node's roofs. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/failure.h"
#include "roofline/roofline.h"

#define OPERANDS "[--] PROGRAM [ARGUMENT]..."

static int roofline(int argc, char **argv)
{
    g_autofree char *output = NULL;
    gboolean count = FALSE, measure_roofs = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the result to DIR and DIR.zip",
         "DIR"},
        {"count", 0, 0, G_OPTION_ARG_NONE, &count,
         "Count exactly in a second run, even where hardware counters would do", NULL},
        {"measure-roofs", 0, 0, G_OPTION_ARG_NONE, &measure_roofs,
         "Measure the roofs again, even if they are known for this processor", NULL},
        {0},
    };
    g_set_prgname("profile-hpc roofline");
    g_autoptr(GOptionContext) context = g_option_context_new(OPERANDS);
    g_option_context_set_summary(context, command_find(argv[0])->summary);
    g_option_context_set_strict_posix(context, TRUE); /* what follows the program is its own */
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    bool parsed = g_option_context_parse(context, &argc, &argv, &error);
    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1;
    if (!parsed || first == argc) {
        say("%s; see `profile-hpc roofline --help`",
            parsed ? "roofline needs a program" : error->message);
        return EXIT_USAGE;
    }

    argv[argc] = NULL;
    int status = EXIT_SUCCESS;
    if (roofline_make(argv + first, &(struct roofline_options){output, count, measure_roofs},
                      &status, &error))
        return status;
    int failure = command_failed(error);
    return status ?: failure;
}
COMMAND("roofline", roofline, "Profile a program, and place its hot loops under this node's roofs");
