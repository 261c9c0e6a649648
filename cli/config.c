/* config: shows the settings in force, or writes a configuration file. */
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/settings/settings_table.h"
#include "common/util/message.h"
#include "common/util/text.h"

static char *shown_value(const struct setting *setting, const struct settings *settings)
{
    char buffer[SETTING_NUMBER_SIZE], item[SETTING_TEXT_SIZE];
    const char *value = setting_format(setting, settings, buffer);
    GString *text = g_string_new(NULL);
    while (settings_next_item(&value, item))
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", item);
    text_sanitize(text->str);
    return g_string_free(text, FALSE);
}

static void print_origin(struct setting_origin origin)
{
    char path[PATH_MAX];
    if (settings_file_path(origin.layer, path))
        printf("%s, line %u\n", path, origin.line);
    else
        puts(origin.layer == LAYER_COMMAND ? "SPEC" : "default");
}

static int show(const char *spec)
{
    struct settings settings;
    struct error error;
    if (!settings_load(&settings, spec, &error)) {
        message_print("%s", error.message);
        return EXIT_FAILURE;
    }
    char path[PATH_MAX];
    for (enum setting_layer layer = LAYER_DEFAULT; layer < LAYER_COMMAND; layer++)
        if (settings_file_path(layer, path))
            printf("# %s file: %s%s\n", layer == LAYER_USER ? "Your" : "Site", path,
                   g_file_test(path, G_FILE_TEST_EXISTS) ? "" : " (absent)");
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        g_autofree char *value = shown_value(setting, &settings);
        printf("%-14s = %-20s # ", setting->name, value);
        if (!settings.allow_copies &&
            (setting->offset == offsetof(struct settings, copy_sources) ||
             setting->offset == offsetof(struct settings, cache_binaries)))
            puts("forbidden by allow-copies");
        else
            print_origin(settings.origins[setting - setting_table]);
    }
    settings_report_unset(&settings);
    return EXIT_SUCCESS;
}

static void write_template(FILE *stream, bool for_site)
{
    fputs("# Settings of profile-hpc, each at its default. To change one, remove its '#'.\n",
          stream);
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        if (setting->scope == SETTING_ONE_RUN || (setting->scope == SETTING_SITE_ONLY && !for_site))
            continue;
        fprintf(stream, "\n# %s.\n# Takes %s%s.%s\n#%s =%s%s\n", setting->help,
                setting->operand ? setting->operand : "yes|no",
                setting->type == SETTING_LIST ? ", several with commas" : "",
                setting->scope == SETTING_SITE_ONLY ? " Only the site can set it." : "",
                setting->name, *setting->initial ? " " : "", setting->initial);
    }
}

static int write_own_file(void)
{
    char path[PATH_MAX];
    if (!settings_file_path(LAYER_USER, path)) {
        message_print("there is no place for your file, since HOME is not set");
        return EXIT_FAILURE;
    }
    g_autofree char *directory = g_path_get_dirname(path);
    FILE *file = g_mkdir_with_parents(directory, 0700) == 0 ? fopen(path, "wx") : NULL;
    if (file)
        write_template(file, false);
    if (!file || fclose(file) != 0) {
        message_print("cannot write %s: %s", path,
                      errno == EEXIST ? "it exists; edit it" : g_strerror(errno));
        return EXIT_FAILURE;
    }
    message_print("wrote %s", path);
    return EXIT_SUCCESS;
}

static int config(int argc, char **argv)
{
    g_autofree char *spec = NULL;
    gboolean write = FALSE, template = FALSE;
    const GOptionEntry entries[] = {
        {"spec", 0, 0, G_OPTION_ARG_FILENAME, &spec, "Show the settings of a run with SPEC",
         "SPEC"},
        {"write", 0, 0, G_OPTION_ARG_NONE, &write, "Make your own file, with comments", NULL},
        {"template", 0, 0, G_OPTION_ARG_NONE, &template, "Print such a file for the site", NULL},
        {0},
    };
    options_parse(argc, argv, entries, "", 0);
    if (write)
        return write_own_file();
    if (!template)
        return show(spec);
    write_template(stdout, true);
    return EXIT_SUCCESS;
}
COMMAND("config", config, "Show each setting and where it comes from");
