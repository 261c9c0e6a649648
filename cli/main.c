/* profile-hpc: runs the commands of the launch itself, and hands the others on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/util/install.h"
#include "common/util/message.h"

/* The epilog inherits the job's OpenMP settings, which are not meant for it, and libgomp reads them
 * as it loads. The commands that run a user's program must pass them on instead. */
static void reset_openmp(const char *command)
{
    static const char *const settings[] = {
        "OMP_PROC_BIND",  "OMP_PLACES",    "OMP_DISPLAY_ENV", "OMP_DISPLAY_AFFINITY",
        "OMP_STACKSIZE",  "OMP_SCHEDULE",  "OMP_DYNAMIC",     "GOMP_CPU_AFFINITY",
        "GOMP_SPINCOUNT", "GOMP_STACKSIZE"};
    if (strcmp(command, "link") == 0 || strcmp(command, "roofline") == 0 ||
        strcmp(command, "run-counted") == 0)
        return;
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        unsetenv(settings[i]);
    setenv("OMP_WAIT_POLICY", "passive", 1);
}

static int hand_on(char **argv)
{
    reset_openmp(argv[1]);
    char tools[PATH_MAX];
    execv(installed_path(tools, INSTALLED_LIBEXEC, "profile-hpc-tools"), argv);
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
        return command ? command->run(2, asked + 1) : hand_on(asked);
    }
    puts("Usage: srun --profile-hpc[=SPEC] PROGRAM...\n"
         "       profile-hpc COMMAND [ARGUMENT]...\n\n"
         "Shows where a parallel program's time goes, by call path, loop, line and rank.\n\n"
         "Commands:");
    command_list();
    return hand_on((char *[]){"profile-hpc", "--help", NULL});
}
COMMAND("help", help, NULL);

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        return help(0, NULL);
    const struct command *command = command_find(argv[1]);
    return command ? command->run(argc - 1, argv + 1) : hand_on(argv);
}
