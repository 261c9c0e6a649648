/* profile-hpc roofline: a profile with each hot loop placed under this node's roofs. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/files/error_glib.h"
#include "common/util/message.h"
#include "roofline/node.h"
#include "roofline/runs.h"

#define OPERANDS "[--] PROGRAM [ARGUMENT]..."

static int roofline(int argc, char **argv)
{
    g_autofree char *output = NULL;
    g_autofree char *launcher = NULL;
    gboolean count = FALSE, measure_roofs = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the result to DIR and DIR.zip",
         "DIR"},
        {"launcher", 0, 0, G_OPTION_ARG_FILENAME, &launcher,
         "Start the program's ranks with this, as in --launcher 'srun -n 4'", "COMMAND"},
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
    g_autoptr(GError) cause = NULL;
    struct error error = {0};
    g_auto(GStrv) launcher_words = NULL;
    bool parsed =
        g_option_context_parse(context, &argc, &argv, &cause) || error_from_glib(&error, cause);
    if (parsed && launcher && !g_shell_parse_argv(launcher, NULL, &launcher_words, &cause)) {
        error_from_glib(&error, cause);
        error_prefix(&error, "--launcher: ");
        parsed = false;
    }
    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1;
    if (!parsed || first == argc) {
        message_print("%s; see `profile-hpc roofline --help`",
                      parsed ? "roofline needs a program" : error.message);
        return EXIT_USAGE;
    }

    argv[argc] = NULL;
    int status = EXIT_SUCCESS;
    struct roofline_job job = {argv + first, launcher_words, output, count, measure_roofs};
    if (roofline_make(&job, &status, &error))
        return status;
    int failure = command_failed(&error);
    return status ?: failure;
}
COMMAND("roofline", roofline, "Profile a program, and place its hot loops under this node's roofs");

/* run-counted FOLDER LAST_CACHE PROGRAM...: each rank of the second run. */
static int run_rank_counted(int argc, char **argv)
{
    if (argc < 4)
        return EXIT_USAGE;
    runs_exec_callgrind(argv[1], g_ascii_strtoull(argv[2], NULL, 10), argv + 3);
    message_print("cannot run valgrind: %m");
    return EXIT_FAILURE;
}
COMMAND("run-counted", run_rank_counted, NULL);

/* roofs DIR NODE_FILE JOB_MEMORY: from a supervisor, when the program has ended on its node. */
static int roofs(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_USAGE;
    struct error error = {0};
    if (roofline_add_roofs(argv[1], argv[2], g_ascii_strtoull(argv[3], NULL, 10), &error))
        return EXIT_SUCCESS;
    error_prefix(&error, "the roofline has no roofs: ");
    return command_failed(&error);
}
COMMAND("roofs", roofs, NULL);
