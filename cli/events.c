/* profile-hpc events: what can be sampled on this node. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/events/events.h"
#include "common/util/install.h"

/* Prints the event if it works, and otherwise files its name under the cause. */
static void try_event(const char *name, const char *help, GHashTable *names_by_cause)
{
    struct event event;
    struct error cause;
    if (event_parse(&event, name, HIGHEST_RATE, &cause) && event_probe(&event, &cause)) {
        printf("  %-24s %s\n", name, help);
        return;
    }
    const char *names = g_hash_table_lookup(names_by_cause, cause.message);
    g_hash_table_insert(names_by_cause, g_strdup(cause.message),
                        g_strconcat(names ? names : "", " ", name, NULL));
}

static void try_papi_presets(GHashTable *names_by_cause)
{
    char papi[PATH_MAX];
    char *arguments[] = {installed_path(papi, INSTALLED_LIBEXEC, "profile-hpc-papi"), NULL};
    g_autofree char *list = NULL;
    g_spawn_sync(NULL, arguments, NULL, G_SPAWN_DEFAULT, NULL, NULL, &list, NULL, NULL, NULL);
    if (!list || !*list) {
        try_event("PAPI_TOT_CYC", "Total cycles", names_by_cause);
        return;
    }
    g_auto(GStrv) fields = g_strsplit_set(list, "\t\n", -1);
    for (char **field = fields; field[0] && field[1]; field += 2)
        try_event(field[0], field[1], names_by_cause);
}

static void print_wrapped(const char *words)
{
    enum { WIDTH = 80 };
    g_auto(GStrv) split = g_strsplit(words + 1, " ", -1);
    size_t column = 0;
    for (char **word = split; *word; word++) {
        if (column && column + strlen(*word) >= WIDTH)
            column = printf("\n") - 1;
        column += printf("%s%s", column ? " " : "  ", *word);
    }
    putchar('\n');
}

static int events(int argc, char **argv)
{
    options_parse(argc, argv, (GOptionEntry[]){{0}}, "", 0);
    g_autoptr(GHashTable) names_by_cause =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    printf("Events that work on %s:\n", g_get_host_name());
    for (const struct event_name *known = event_names; known->name; known++)
        try_event(known->name, known->help, names_by_cause);
    try_papi_presets(names_by_cause);

    g_autoptr(GList) causes =
        g_list_sort(g_hash_table_get_keys(names_by_cause), (GCompareFunc)g_strcmp0);
    for (const GList *cause = causes; cause; cause = cause->next) {
        printf("\nNot available, because %s:\n", (const char *)cause->data);
        print_wrapped(g_hash_table_lookup(names_by_cause, cause->data));
    }
    puts("\nEVENT@fN samples N times a second; EVENT@N every N events, or microseconds for a "
         "timer.\n"
         "PAPI's native events are written PMU::NAME, as papi_native_avail lists them.");
    return EXIT_SUCCESS;
}
COMMAND("events", events, "List the events that can be sampled on this node");
