#include <stdlib.h>

#include "cli/command.h"
#include "cli/open.h"
#include "cli/options.h"
#include "cli/print.h"
#include "view/query/query.h"

static bool print_report(const char *path, const struct query *query, enum format format,
                         const char *table_name, struct error *error)
{
    g_autoptr(Database) db = command_open_result(path, error);
    g_autoptr(Profile) profile = db ? profile_new(db) : NULL;
    g_autoptr(Answer) answer = db ? query_answer(profile, query, error) : NULL;
    return answer && print_answer(answer, format, table_name, error);
}

static char *list_views(void)
{
    GString *list = g_string_new("What to show:");
    for (const struct view *view = view_registry; view < view_registry + view_count; view++)
        if (view->help)
            g_string_append_printf(list, "\n%*s%-11s%s", 8, "", view->name, view->help);
    return g_string_free(list, FALSE);
}

static int report(int argc, char **argv)
{
    static const char *const formats[] = {"text", "csv", "json", NULL};
    g_autofree char *format_name = NULL, *table_name = NULL, *view_help = list_views();
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(values, (int)query_parameter_count);
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    for (size_t i = 0; i < query_parameter_count && query_parameters[i].placeholder; i++) {
        GOptionEntry entry = {.long_name = query_parameters[i].name,
                              .arg = G_OPTION_ARG_FILENAME,
                              .arg_data = &values->pdata[i],
                              .description =
                                  query_parameters[i].help ? query_parameters[i].help : view_help,
                              .arg_description = query_parameters[i].placeholder};
        g_array_append_val(entries, entry);
    }
    const GOptionEntry own[] = {{"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name,
                                 "The default is text", "text|csv|json"},
                                {"table", 0, 0, G_OPTION_ARG_FILENAME, &table_name,
                                 "Show one table, by its name in JSON", "NAME"}};
    g_array_append_vals(entries, own, G_N_ELEMENTS(own));
    char **operands = options_parse(argc, argv, (GOptionEntry *)entries->data, "RESULT", 1);

    struct error error = {0};
    int format =
        format_name ? query_choose_word(format_name, formats, "format", &error) : FORMAT_TEXT;
    struct query query = {.output_mode = format == FORMAT_TEXT ? OUTPUT_TERMINAL : OUTPUT_SCRIPT};
    for (size_t i = 0; i < query_parameter_count && !error.code; i++)
        if (values->pdata[i])
            query_set(&query, query_parameters[i].name, values->pdata[i], &error);
    if (error.code || !query_check(&query, &error)) {
        command_failed(&error);
        return EXIT_USAGE;
    }
    return print_report(operands[0], &query, format, table_name, &error) ? EXIT_SUCCESS
                                                                         : command_failed(&error);
}
COMMAND("report", report, "Print a result's summary, or another view, as text, CSV or JSON");
