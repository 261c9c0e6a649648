/* profile-hpc-tools: the commands that need more than libc. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "common/launch/helper_environment.h"
#include "common/util/message.h"
#include "common/util/text.h"

static int end_help(int argc, char **argv)
{
    (void)argc, (void)argv;
    command_list();
    puts("\n`profile-hpc COMMAND --help` tells more; that of `run` also explains SPEC.");
    return EXIT_SUCCESS;
}
COMMAND("--help", end_help, NULL);

int main(int argc, char **argv)
{
    /* Numbers stay in the C locale, as other programs read them. */
    setlocale(LC_CTYPE, "");
    helper_environment_disable_debuginfod();

    const char *name = argc > 1 ? argv[1] : "--help";
    const struct command *command = command_find(name);
    if (command)
        return command->run(argc - 1, argv + 1);

    struct nearest_word nearest = {.typed = name};
    nearest_word_offer(&nearest, "run");
    for (const struct command *const *at = commands_begin; at < commands_end; at++)
        if ((*at)->summary)
            nearest_word_offer(&nearest, (*at)->name);
    message_print("unknown command '%s'; the nearest is '%s', and --help lists all", name,
                  nearest.best);
    return EXIT_USAGE;
}
