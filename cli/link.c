/* profile-hpc link: puts the collector into a static executable, which cannot preload it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/files/error_glib.h"
#include "common/util/install.h"
#include "common/util/message.h"

#define WRAP_OPTION "-Wl,--wrap="

static void add_all(GPtrArray *command, char **arguments)
{
    for (; *arguments; arguments++)
        g_ptr_array_add(command, g_strdup(*arguments));
}

static bool has_any(char **arguments, const char *const *words)
{
    for (; *words; words++)
        if (g_strv_contains((const char *const *)arguments, *words))
            return true;
    return false;
}

/* Builds that set CC to this command also pass through here to compile, and to link dynamically. */
static bool links_statically(char **arguments)
{
    static const char *const wanted[] = {"-static", "--static", "-static-pie", NULL};
    static const char *const no_link[] = {"-c", "-S", "-E", "-M", "-MM", "-r", "-shared", NULL};
    return has_any(arguments, wanted) && !has_any(arguments, no_link);
}

/* The names that the options would wrap. */
static GPtrArray *wrapped_names(char **options)
{
    GPtrArray *names = g_ptr_array_new();
    for (; *options; options++)
        if (g_str_has_prefix(*options, WRAP_OPTION))
            g_ptr_array_add(names, *options + strlen(WRAP_OPTION));
    return names;
}

/* Links the program as it is, and returns what the linker says of who defines the names. */
static char *trace_definitions(char **compiler, const GPtrArray *names)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    add_all(command, compiler);
    for (unsigned i = 0; i < names->len; i++)
        g_ptr_array_add(command, g_strconcat("-Wl,-y,", names->pdata[i], NULL));
    g_ptr_array_add(command, NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
    g_autofree char *output = NULL, *errors = NULL;
    g_spawn_sync(NULL, (char **)command->pdata, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
                 &output, &errors, NULL, NULL);
    return g_strconcat(output ?: "", errors, NULL);
}

static bool is_programs_own(const char *name, const char *trace)
{
    g_autofree char *pattern = g_strdup_printf(
        "^(?!.*/lib(c|pthread|rt|dl|anl)\\.a\\().*: (common )?definition of %s$", name);
    return g_regex_match_simple(pattern, trace, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* --wrap takes every reference to a name, so it is left out for those that the program defines. */
static bool add_collector(GPtrArray *command, char **compiler, struct error *error)
{
    char libraries[PATH_MAX], path[PATH_MAX];
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(installed_path(path, INSTALLED_LIBRARIES, "static-link-options"),
                             &text, NULL, &cause))
        return error_from_glib(error, cause);
    g_auto(GStrv) options = g_strsplit_set(g_strstrip(text), " \n", -1);
    g_autoptr(GPtrArray) names = wrapped_names(options);
    g_autofree char *trace = trace_definitions(compiler, names);
    if (is_programs_own("syscall", trace))
        return error_set(error, ENOTSUP,
                         "the program defines `syscall`, which the collector needs");

    g_ptr_array_add(command,
                    g_strconcat("-L", installed_path(libraries, INSTALLED_LIBRARIES, NULL), NULL));
    for (char **option = options; *option; option++) {
        const char *name =
            g_str_has_prefix(*option, WRAP_OPTION) ? *option + strlen(WRAP_OPTION) : NULL;
        g_ptr_array_add(command, name && is_programs_own(name, trace)
                                     ? g_strdup_printf("-Wl,--defsym=__real_%s=%s", name, name)
                                     : g_strdup(*option));
    }
    return true;
}

static int link_command(int argc, char **argv)
{
    if (argc < 2 || (argv[1][0] == '-' && strcmp(argv[1], "--") != 0))
        options_parse(argc, argv, (GOptionEntry[]){{0}}, "COMPILER [ARGUMENT]...", 1);
    char **compiler = argv + 1 + (strcmp(argv[1], "--") == 0 && argc > 2);

    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    struct error error = {0};
    add_all(command, compiler);
    if (links_statically(compiler) && !add_collector(command, compiler, &error))
        return command_failed(&error);
    g_ptr_array_add(command, NULL);
    execvp(compiler[0], (char **)command->pdata);
    message_print("cannot run the compiler '%s': %m", compiler[0]);
    return 127;
}
COMMAND("link", link_command, "Link the collector into a static executable");
