/* The settings as options of `run`. */
#include <string.h>
#include <unistd.h>

#include "common/settings/settings_table.h"
#include "common/util/error.h"

static bool apply_long(struct settings *settings, char **argv, struct error *error)
{
    const char *equals = strchrnul(optarg, '=');
    char name[EVENT_NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)(equals - optarg), optarg);
    const struct setting *setting = setting_find(name);
    const char *value = *equals ? equals + 1 : NULL;
    if (!value && setting && setting->operand && argv[optind])
        value = argv[optind++];
    return settings_set(settings, name, value, error);
}

static bool apply_short(struct settings *settings, int letter, struct error *error)
{
    for (const struct setting *setting = setting_table; setting->name; setting++)
        if (setting->letter == letter)
            return settings_set(settings, setting->name, setting->operand ? optarg : NULL, error);
    return error_set(error, EINVAL, letter == ':' ? "-%c needs a value" : "unknown option '-%c'",
                     optopt);
}

int settings_apply_options(struct settings *settings, int argc, char **argv, struct error *error)
{
    /* With "-:", getopt hands over a long option whole, to be read as SPEC is. */
    char letters[2 * MAX_SETTINGS + 8] = "+:hL-:", *end = strchr(letters, 0);
    for (const struct setting *setting = setting_table; setting->name; setting++)
        if (setting->letter)
            end += sprintf(end, "%c%s", setting->letter, setting->operand ? ":" : "");

    optind = 0;
    for (int letter; (letter = getopt(argc, argv, letters)) != -1;) {
        const char *word = letter == '-' ? optarg : "";
        if (letter == 'h' || strcmp(word, "help") == 0)
            return OPTIONS_ASK_HELP;
        if (letter == 'L' || strcmp(word, "list-events") == 0)
            return OPTIONS_ASK_EVENTS;
        if (!(letter == '-' ? apply_long(settings, argv, error)
                            : apply_short(settings, letter, error)))
            return OPTIONS_FAILED;
    }
    return optind;
}

static void print_option(FILE *stream, char letter, const char *name, const char *operand,
                         const char *help)
{
    fprintf(stream, letter ? "  -%c, " : "     %c", letter ? letter : ' ');
    fprintf(stream, "--%s%s%s\n          %s", name, operand ? "=" : "", operand ? operand : "",
            help);
}

void settings_print_help(FILE *stream)
{
    fputs("Options:\n", stream);
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        if (setting->scope == SETTING_SITE_ONLY)
            continue;
        print_option(stream, setting->letter, setting->name, setting->operand, setting->help);
        bool worth_saying = *setting->initial && strcmp(setting->initial, "no") != 0;
        fprintf(stream, worth_saying ? " (%s)\n" : "%.0s\n", setting->initial);
    }
    print_option(stream, 'L', "list-events", NULL, "List the events that work on this node\n");
    print_option(stream, 'h', "help", NULL, "Show this help\n");
    fputs(
        "\nEVENT@N samples every N events (microseconds for a timer), EVENT@fN N times a second.\n"
        "--no-NAME turns a flag off. `profile-hpc config` shows the values in force here.\n\n"
        "The SPEC of `srun --profile-hpc=SPEC` lists events and these options, without dashes:\n"
        "  CYCLES@f100,CACHE-MISSES@200000,trace,out=DIR\n",
        stream);
}
