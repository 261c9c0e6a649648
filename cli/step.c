/* allocate, prepare, supervise and epilog: what the plugin runs. See common/launch/contract.h. */
#include <string.h>

#include "cli/command.h"
#include "common/launch/contract.h"
#include "common/util/clock.h"
#include "common/util/install.h"
#include "common/util/message.h"
#include "common/util/program_file.h"
#include "common/util/system.h"
#include "pipeline/session/memory_policy.h"
#include "pipeline/supervisor/epilog.h"
#include "pipeline/supervisor/signal_relay.h"
#include "pipeline/supervisor/supervisor.h"
#include "pipeline/supervisor/watchdog.h"
#include "pipeline/writer/recover.h"

static struct settings settings;
static struct launch launch;

static unsigned parse_number(const char *text)
{
    return strtoul(text, NULL, 10);
}

#define FORK_AGENT "OMPI_MCA_orte_fork_agent"

/* Has Open MPI start each rank through us, so that an mpirun gets a result with ranks. */
static void print_mpirun_variables(void)
{
    char command[PATH_MAX];
    const char *agent = getenv(FORK_AGENT);
    if ((!agent || strstr(agent, " run-rank")) &&
        !strchr(installed_path(command, INSTALLED_COMMAND, NULL), ' '))
        printf(FORK_AGENT "=%s run-rank%c" RANK_SPEC_VARIABLE "=%s%c", command, 0,
               getenv(STEP_SPEC) ? getenv(STEP_SPEC) : "", 0);
}

static int allocate(int argc, char **argv)
{
    (void)argc, (void)argv;
    if (!settings_load(&settings, getenv(STEP_SPEC), NULL) || settings_exemption(&settings, NULL))
        return EXIT_SUCCESS;
    print_mpirun_variables();
    /* salloc starts its command itself, and tells no plugin which it is. */
    message_print(
        "each srun and mpirun in this allocation is profiled; put `profile-hpc run` before any "
        "other program");
    return EXIT_SUCCESS;
}
COMMAND("allocate", allocate, NULL);

static int prepare(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_USAGE;
    char **command = argv + 2, path[PATH_MAX];
    struct error error;
    bool is_valid = settings_load(&settings, getenv(STEP_SPEC), &error);
    launch_describe(&launch, &settings, command[0]);
    launch.run.local_count = parse_number(argv[1]);
    if (!is_valid) {
        if (launch.rank == 0)
            message_print("%s; running without a profile", error.message);
        return EXIT_SUCCESS;
    }

    /* --multi-prog gives the name and the text of its file for a command. */
    char *multi_prog[] = {"srun", "--multi-prog", command[0], NULL};
    bool is_found = program_file_find(command[0], path);
    if (!is_found && command[1] && strchr(command[1], '\n'))
        command = multi_prog;

    /* mpirun starts its daemons with srun, on all nodes but its own. Its ranks come to run-rank. */
    if (strcmp(basename(command[0]), "orted") == 0)
        return EXIT_SUCCESS;

    static struct prepared_task prepared;
    memory_policy_apply(&settings);
    if (!supervisor_prepare(&prepared, &launch, &settings, is_found ? path : argv[2], command))
        return EXIT_SUCCESS;
    if (launch.rank == 0)
        settings_report_unset(&settings);
    printf("%s%c%s%c", prepared.variable, 0, prepared.injection.preload, 0);
    if (*prepared.injection.variable)
        printf("%s%c", prepared.injection.variable, 0);
    if (launch.run.is_script)
        print_mpirun_variables();
    return EXIT_SUCCESS;
}
COMMAND("prepare", prepare, NULL);

static int supervise_task(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_USAGE;
    pid_t program = (pid_t)parse_number(argv[1]);
    const char *arena_path = strchr(argv[2], ':');
    static struct node_session session;
    if (!arena_path || !session_open(&session, arena_path + 1)) {
        message_print("the measurements in local-dir are gone; this task has no profile");
        system_close_fds_except(NULL, 0);
        signal_relay_exit(signal_relay_wait(program, (struct signal_relay_options){0}));
    }
    /* Go on even if the lock times out: the program is running, and needs its signals forwarded. */
    session_lock(&session);
    session_arrive(&session);
    session_unlock(&session);
    supervisor_run(&session, parse_number(argv[2]), program);
}
COMMAND("supervise", supervise_task, NULL);

/* `--profile-hpc CYCLES ./app` makes Slurm look for a program named CYCLES. */
static void explain_missing_equals(const char *program)
{
    static struct settings other;
    char path[PATH_MAX];
    const char *spec = getenv(STEP_SPEC);
    if (spec && !*spec && access(program, F_OK) != 0 && !program_file_find(program, path) &&
        settings_load(&other, program, NULL))
        message_print(
            "Slurm took '%s' for the program; a value needs the =, as in --profile-hpc=%s", program,
            program);
}

/* Whether the tasks have said why they ran without a profile, or Slurm why they did not run. */
static bool is_explained(const char *program)
{
    char path[PATH_MAX];
    return settings_exemption(&settings, program) || !program_file_find(program, path) ||
           settings_exemption(&settings, path) || strcmp(basename(path), PACKAGE) == 0 ||
           strcmp(basename(path), "orted") == 0 || !injection_is_possible(NULL) ||
           access(settings.local_dir, W_OK) != 0 || system_is_network_fs(settings.local_dir);
}

static int finish_step(void *data)
{
    char **argv = data;
    if (!epilog_run(&launch.run, &settings, parse_number(argv[1]), parse_number(argv[2])) &&
        !is_explained(argv[3]))
        message_print(
            "there is no result in %s: the step failed or was killed before it could write one, "
            "or its nodes do not share that directory with this host",
            launch.run.result);
    explain_missing_equals(argv[3]);
    return EXIT_SUCCESS;
}

static int check_settings(void *unused)
{
    (void)unused;
    return settings_load(&settings, getenv(STEP_SPEC), NULL) ? EXIT_SUCCESS : EXIT_USAGE;
}

static int epilog(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_USAGE;
    /* The user's settings are in the home directory, which may be what hangs. */
    if (watchdog_run(check_settings, NULL, WATCHDOG_TIMEOUT) == WATCHDOG_STALLED) {
        watchdog_print(
            "the result is not finished, because the file system of the settings does not "
            "answer; when it does, run `profile-hpc finish`");
        return EXIT_FAILURE;
    }
    if (check_settings(NULL) != EXIT_SUCCESS)
        return EXIT_USAGE;
    launch_describe(&launch, &settings, argv[3]);
    /* Stay away from a file system that a task here has found stalled, and has reported. In a batch
     * script, an epilog that got stuck on it would drain the node. */
    if (!settings_exemption(&settings, NULL) &&
        !recover_is_stalled(settings.local_dir, launch.run.key))
        watchdog_finish(finish_step, argv, launch.run.result);
    return EXIT_SUCCESS;
}
COMMAND("epilog", epilog, NULL);
