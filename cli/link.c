/* profile-hpc link: puts the collector into a static executable, which cannot preload it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/failure.h"
#include "common/install.h"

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

static int link_command(int argc, char **argv)
{
    if (argc < 2 || (argv[1][0] == '-' && strcmp(argv[1], "--") != 0))
        options_parse(argc, argv, (GOptionEntry[]){{0}}, "COMPILER [ARGUMENT]...", 1);
    char **compiler = argv + 1 + (strcmp(argv[1], "--") == 0 && argc > 2);

    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    for (char **argument = compiler; *argument; argument++)
        g_ptr_array_add(command, g_strdup(*argument));
    if (links_statically(compiler)) {
        char libraries[PATH_MAX];
        installed_path(libraries, INSTALLED_LIBRARIES, NULL);
        g_ptr_array_add(command, g_strconcat("-L", libraries, NULL));
        g_ptr_array_add(command, g_strconcat("@", libraries, "/static-link-options", NULL));
    }
    g_ptr_array_add(command, NULL);
    execvp(compiler[0], (char **)command->pdata);
    say("cannot run the compiler '%s': %m", compiler[0]);
    return 127;
}
COMMAND("link", link_command, "Link the collector into a static executable");
