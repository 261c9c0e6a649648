#include "cli/options.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "common/util/message.h"

enum { MAX_JOBS = 1024 };

gboolean options_set_jobs(const char *option, const char *value, gpointer data, GError **error)
{
    (void)data;
    guint64 jobs;
    if (!g_ascii_string_to_unsigned(value, 10, 1, MAX_JOBS, &jobs, NULL)) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "%s takes a number from 1 to %d, not '%s'", option, MAX_JOBS, value);
        return FALSE;
    }
    omp_set_num_threads((int)jobs);
    return TRUE;
}

/* GOption reads -j4 as two flags, so such words are split. The result lives as long as argv. */
static char **split_attached_values(int *argc, char **argv, const GOptionEntry *entries)
{
    static GPtrArray *words;
    words = g_ptr_array_new();
    bool in_options = true;
    for (int i = 0; i < *argc; i++) {
        char *word = argv[i];
        in_options = in_options && strcmp(word, "--") != 0;
        for (const GOptionEntry *entry = entries; in_options && entry->long_name; entry++) {
            if (word[0] == '-' && word[1] && word[1] == entry->short_name && word[2] &&
                entry->arg != G_OPTION_ARG_NONE) {
                g_ptr_array_add(words, g_strndup(word, 2));
                word += 2;
                break;
            }
        }
        g_ptr_array_add(words, word);
    }
    *argc = (int)words->len;
    g_ptr_array_add(words, NULL);
    return (char **)words->pdata;
}

char **options_parse(int argc, char **argv, const GOptionEntry *entries, const char *operands,
                     int operand_count)
{
    g_autofree char *name = g_strconcat("profile-hpc ", argv[0], NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(operands);
    g_option_context_set_summary(context, command_find(argv[0])->summary);
    g_option_context_add_main_entries(context, entries, NULL);

    argv = split_attached_values(&argc, argv, entries);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        message_print("%s; see `%s --help`", error->message, name);
        exit(EXIT_USAGE);
    }
    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1;
    if (argc - first != operand_count) {
        message_print("usage: %s [OPTION]... %s", name, operands);
        exit(EXIT_USAGE);
    }
    return argv + first;
}

int command_failed(const struct error *error)
{
    /* A file that changed under us looks damaged, but is not. */
    struct error change;
    message_print("%s", mapping_check(&change) ? error->message : change.message);
    return EXIT_FAILURE;
}
