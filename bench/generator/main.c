/* bench/generate: writes a large input for `finish`. */
#include <stdlib.h>

#include "bench/generator/generate.h"
#include "common/files/error_glib.h"
#include "common/util/message.h"

int main(int argc, char **argv)
{
    struct invented_run run = SMALL_RUN;
    const GOptionEntry entries[] = {
        {"nodes", 0, 0, G_OPTION_ARG_INT, &run.nodes, "Nodes (4)", "N"},
        {"ranks", 0, 0, G_OPTION_ARG_INT, &run.ranks, "Ranks on each node (4)", "N"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &run.threads, "Threads in each rank (4)", "N"},
        {"contexts", 0, 0, G_OPTION_ARG_INT, &run.contexts, "Contexts, roughly (5000)", "N"},
        {"samples", 0, 0, G_OPTION_ARG_INT, &run.samples, "Samples of each thread (840)", "N"},
        {"metrics", 0, 0, G_OPTION_ARG_INT, &run.metrics, "Metrics, up to 3 (1)", "N"},
        {"counted", 0, 0, G_OPTION_ARG_INT, &run.counted,
         "Count N peers, files and leaks of each rank", "N"},
        {"shape", 0, 0, G_OPTION_ARG_STRING, &run.shape,
         "A recursion of 1,000 frames, or no depth at all", "deep|wide"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &run.seed, "Seed (0)", "N"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &run.trace, "Keep every sample", NULL},
        {"cyclic", 0, 0, G_OPTION_ARG_NONE, &run.cyclic, "Deal the ranks out one by one", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("DIR");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) cause = NULL;
    struct error error = {0};
    if (!g_option_context_parse(context, &argc, &argv, &cause))
        error_from_glib(&error, cause);
    else if (argc == 2 && generate(&run, argv[1], &error))
        return EXIT_SUCCESS;
    message_print("%s", error.code ? error.message : "usage: generate [OPTION]... DIR");
    return EXIT_FAILURE;
}
