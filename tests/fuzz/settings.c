/* The files profile-hpc.conf, spec and options, of which the last has an argument on each line.
 * What is accepted must survive being written as a SPEC, which is how it reaches the nodes. */
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <unistd.h>

#include "common/settings/settings_table.h"

static void check_round_trip(const struct settings *first)
{
    g_autofree char *spec = settings_to_spec(first);
    struct settings again;
    struct error error;
    rename(CASE "/profile-hpc.conf", CASE "/unread.conf");
    if (!settings_load(&again, spec, &error))
        g_error("%s: %s", spec, error.message);
    g_assert_cmpmem(first->events, first->event_count * sizeof *first->events, again.events,
                    again.event_count * sizeof *again.events);
    char before[SETTING_NUMBER_SIZE], after[SETTING_NUMBER_SIZE];
    for (const struct setting *setting = EVENTS_SETTING + 1; setting->name; setting++)
        g_assert_cmpstr(setting_format(setting, first, before), ==,
                        setting_format(setting, &again, after));
}

bool fuzz_settings(void)
{
    g_autofree char *spec = case_read("spec", NULL), *options = case_read("options", NULL);
    g_autofree char *line = g_strconcat("run\n", options, NULL);
    g_auto(GStrv) argv = g_strsplit(line, "\n", -1);
    struct settings settings;
    struct error error = {0};
    if (!settings_load(&settings, spec, &error) ||
        settings_apply_options(&settings, (int)g_strv_length(argv), argv, &error) ==
            OPTIONS_FAILED) {
        g_assert(*error.message);
        return false;
    }
    settings_exemption(&settings, "/usr/bin/app");
    check_round_trip(&settings);
    return true;
}
