#include "view/diff/diff.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/open.h"
#include "cli/options.h"
#include "cli/print.h"
#include "common/files/output.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "view/query/depth.h"

enum { FORMAT_HTML = FORMAT_JSON + 1 };

struct wishes {
    struct diff_options options;
    struct query query;
    int format;
    char *table;
};

static bool print_diff(char *const paths[SIDES], const struct wishes *wishes, struct error *error)
{
    unsigned changes = mapping_begin();
    g_autoptr(Database) before = command_open_result(paths[BEFORE], error);
    g_autoptr(Database) after = before ? command_open_result(paths[AFTER], error) : NULL;
    if (!after)
        return false;
    /* Finishing the second result forgets earlier changes, which may have spoiled the first. */
    if (mapping_begin() != changes)
        return error_set(error, ESTALE,
                         "a file was changed or cut short while it was read; try again");
    g_autoptr(Profile) earlier = profile_new(before);
    g_autoptr(Profile) later = profile_new(after);
    g_autoptr(Comparison) comparison =
        comparison_new((struct profile *[]){earlier, later}, &wishes->options, error);
    if (!comparison)
        return false;
    if (wishes->format == FORMAT_HTML) {
        g_autoptr(GString) page = comparison_page(comparison);
        struct readers readers = {0};
        result_limit_readers(before->result, &readers);
        result_limit_readers(after->result, &readers);
        output_restrict_standard(&readers);
        return print_text(page, error);
    }
    g_autoptr(Answer) answer = comparison_answer(comparison, &wishes->query);
    const char *usual_table = wishes->format == FORMAT_CSV ? "rows" : NULL;
    uint64_t frames = depth_count_path_frames(answer);
    return depth_check_paths(before, frames, error) && depth_check_paths(after, frames, error) &&
           print_answer(answer, wishes->format, wishes->table ?: usual_table, error);
}

static bool settle(struct wishes *wishes, bool strong, bool weak, struct error *error)
{
    struct query *query = &wishes->query;
    if (strong && weak)
        return error_set(error, EINVAL, "give --strong or --weak, not both");
    if (wishes->options.factor &&
        !(weak && wishes->options.factor >= 1 && wishes->options.factor <= 1e9))
        return error_set(error, EINVAL, "--factor goes with --weak, and is a number from 1 up");
    wishes->options.scaling = strong ? STRONG_SCALING : weak ? WEAK_SCALING : NO_SCALING;
    query->output_mode = wishes->format == FORMAT_TEXT ? OUTPUT_TERMINAL : OUTPUT_SCRIPT;
    if (query->output_mode == OUTPUT_TERMINAL && !query_has(query, "threshold") &&
        !query_has(query, "limit"))
        query->threshold = 1;
    return true;
}

static int diff(int argc, char **argv)
{
    static const char *const formats[] = {"text", "csv", "json", "html", NULL};
    static const char *const cuts[] = {"depth", "threshold", "limit"};
    g_autofree char *format = NULL, *table = NULL, *metric = NULL;
    g_autofree char *depth = NULL, *threshold = NULL, *limit = NULL;
    gboolean strong = false, weak = false;
    struct wishes wishes = {0};
    const GOptionEntry entries[] = {
        {"strong", 0, 0, G_OPTION_ARG_NONE, &strong,
         "Show the scaling loss of AFTER, which ran the same problem on more cores", NULL},
        {"weak", 0, 0, G_OPTION_ARG_NONE, &weak, "The same, where the problem grew with the cores",
         NULL},
        {"factor", 0, 0, G_OPTION_ARG_DOUBLE, &wishes.options.factor,
         "How much it grew, if not as the ranks or else the threads did", "N"},
        {"metric", 0, 0, G_OPTION_ARG_FILENAME, &metric, "Compare this event", "EVENT"},
        {"depth", 0, 0, G_OPTION_ARG_FILENAME, &depth, "Show N levels of the tree", "N"},
        {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
         "Leave out smaller changes; 1 for text", "PERCENT"},
        {"limit", 0, 0, G_OPTION_ARG_FILENAME, &limit, "Show the N rows that changed most", "N"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "html is a page for a browser",
         "text|csv|json|html"},
        {"table", 0, 0, G_OPTION_ARG_FILENAME, &table, "Show one table, by its name in JSON",
         "NAME"},
        {0},
    };
    char **paths = options_parse(argc, argv, entries, "BEFORE AFTER", SIDES);

    struct error error = {0};
    wishes.format = format ? query_choose_word(format, formats, "format", &error) : FORMAT_TEXT;
    wishes.options.metric = metric;
    wishes.table = table;
    const char *const values[] = {depth, threshold, limit};
    for (size_t i = 0; i < G_N_ELEMENTS(cuts) && !error.code; i++)
        if (values[i])
            query_set(&wishes.query, cuts[i], values[i], &error);
    if (error.code || !settle(&wishes, strong, weak, &error)) {
        command_failed(&error);
        return EXIT_USAGE;
    }
    return print_diff(paths, &wishes, &error) ? EXIT_SUCCESS : command_failed(&error);
}
COMMAND("diff", diff, "Show what changed between two runs, or where scaling is lost");
