#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/open.h"
#include "cli/options.h"
#include "common/files/interrupt.h"
#include "common/format/layout.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "exchange/common/export.h"
#include "view/query/query.h"

#define FORMATS "hpctoolkit|otf2|pprof|folded|perfetto"

/* In the working directory, and named after the result. */
static char *default_output(const struct result *result, const struct export_format *format)
{
    g_autofree char *whole = realpath(result_path(result), NULL);
    g_autofree char *name = g_path_get_basename(whole ?: result_path(result));
    if (result_is_archive(result) && g_str_has_suffix(name, ARCHIVE_SUFFIX))
        name[strlen(name) - strlen(ARCHIVE_SUFFIX)] = '\0';
    return g_strconcat(name, format->suffix, NULL);
}

static int export(int argc, char **argv)
{
    g_autofree char *format_name = NULL;
    g_autofree char *out = NULL;
    g_autofree char *metric = NULL;
    g_autofree char *ranks = NULL;
    g_autofree char *threads = NULL;
    gboolean thinned = false, no_sources = false;
    const GOptionEntry entries[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format_name, "The format to write", FORMATS},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &out,
         "A new file or directory, or - for the standard output", "OUT"},
        {"metric", 0, 0, G_OPTION_ARG_STRING, &metric,
         "The metric of folded stacks, and the one that pprof shows first", "NAME"},
        {"ranks", 0, 0, G_OPTION_ARG_STRING, &ranks, "Only these ranks, such as 0-3,8", "LIST"},
        {"threads", 0, 0, G_OPTION_ARG_STRING, &threads, "Only these threads of each", "LIST"},
        {"thinned", 0, 0, G_OPTION_ARG_NONE, &thinned,
         "Write the thinned timelines of a traced run, which are smaller", NULL},
        {"no-sources", 0, 0, G_OPTION_ARG_NONE, &no_sources, "Leave out source files", NULL},
        JOBS_OPTION,
        {0},
    };
    const char *path = options_parse(argc, argv, entries, "RESULT", 1)[0];
    struct error error = {0};
    const struct export_format *format =
        format_name ? export_format_find(format_name, &error) : NULL;
    if (!format) {
        message_print("%s", error.code ? error.message : "export needs --format " FORMATS);
        return EXIT_USAGE;
    }

    g_autoptr(Database) db = command_open_result(path, &error);
    if (!db)
        return command_failed(&error);
    int first_metric = query_find_metric(db, metric, &error);
    if (first_metric < 0)
        return command_failed(&error);
    interrupt_start(NULL);
    struct selection part = {.ranks = ranks, .threads = threads};
    g_autoptr(GArray) streams = ranks || threads ? selection_streams(db, &part, &error) : NULL;
    g_autofree char *chosen = out ? NULL : default_output(db->result, format);
    struct export_options options = {first_metric, streams, thinned, no_sources};
    bool written = !error.code && export_result(db, format, &options, out ?: chosen, &error);
    interrupt_stop();
    if (!written)
        return command_failed(&error);
    if (!no_sources && database_sources_warning(db))
        message_print("%s", database_sources_warning(db));
    if (chosen)
        message_print("wrote %s", chosen);
    return EXIT_SUCCESS;
}
COMMAND("export", export, "Write a result for hpcviewer, Vampir, pprof, flame graphs or Perfetto");
