/* profile-hpc: runs the commands of the launch itself, and hands the others on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/launch/helper_environment.h"
#include "common/util/install.h"
#include "common/util/message.h"
#include "common/util/system.h"

static bool runs_users_program(const char *command)
{
    return strcmp(command, "link") == 0 || strcmp(command, "roofline") == 0 ||
           strcmp(command, "run-counted") == 0;
}

static int exec_tools(char **argv)
{
    char tools[PATH_MAX];
    installed_path(tools, INSTALLED_LIBEXEC, "profile-hpc-tools");
    AUTO_FREE char **own =
        runs_users_program(argv[1]) ? NULL : helper_environment(HELPER_TOOLS, environ);
    execve(tools, argv, own ?: environ);
    message_print("cannot start %s: %m; is profile-hpc installed?", tools);
    return EXIT_FAILURE;
}

static int version(int argc, char **argv)
{
    (void)argc, (void)argv;
    puts(PACKAGE_STRING);
    return EXIT_SUCCESS;
}
COMMAND("--version", version, NULL);

static int help(int argc, char **argv)
{
    if (argc > 1 && argv[1][0] != '-') {
        const struct command *command = command_find(argv[1]);
        char *asked[] = {"profile-hpc", argv[1], "--help", NULL};
        return command ? command->run(2, asked + 1) : exec_tools(asked);
    }
    puts("Usage: srun --profile-hpc[=SPEC] PROGRAM...\n"
         "       profile-hpc COMMAND [ARGUMENT]...\n\n"
         "Shows where a parallel program's time goes, by call path, loop, line and rank.\n\n"
         "Commands:");
    command_list();
    return exec_tools((char *[]){"profile-hpc", "--help", NULL});
}
COMMAND("help", help, NULL);

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        return help(0, NULL);
    const struct command *command = command_find(argv[1]);
    return command ? command->run(argc - 1, argv + 1) : exec_tools(argv);
}
