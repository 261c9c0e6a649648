/* run: profiles a program without the plugin. */
#include <errno.h>
#include <string.h>

#include "cli/command.h"
#include "common/launch/contract.h"
#include "common/launch/preload.h"
#include "common/util/install.h"
#include "common/util/message.h"
#include "common/util/program_file.h"
#include "common/util/system.h"
#include "pipeline/session/memory_policy.h"
#include "pipeline/supervisor/signal_relay.h"
#include "pipeline/supervisor/supervisor.h"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

static int exec_program(const char *program, char **command)
{
    execvp(program, command);
    int cause = errno;
    message_print("cannot run %s: %m", program);
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static void set_preload(const char *ours)
{
    AUTO_FREE char *list = preload_list(ours, getenv("LD_PRELOAD"));
    if (list && *list)
        setenv("LD_PRELOAD", list, true);
    else if (list)
        unsetenv("LD_PRELOAD");
}

/* Inside another run, this process has the collector loaded. It execs itself again without it. */
static int leave_outer_run(char **argv)
{
    char command[PATH_MAX];
    unsetenv(ARENA_VARIABLE);
    set_preload(NULL);
    return exec_program(installed_path(command, INSTALLED_COMMAND, NULL), argv - 1);
}

static int profile(struct prepared_task *prepared, const char *program, char **command)
{
    struct node_session *session = &prepared->session;
    session_arrive(session);
    session_unlock(session);

    pid_t child = fork_program();
    if (child > 0)
        supervisor_run(session, prepared->task, child);
    if (child == 0) {
        setenv(ARENA_VARIABLE, prepared->variable, true);
        set_preload(prepared->injection.preload);
        if (*prepared->injection.variable)
            putenv(prepared->injection.variable);
    } else {
        message_print("cannot start another process: %m; running without a profile");
    }
    return exec_program(program, command);
}

/* Notes that each node gets its own result. If the node's task count is unknown, no task runs
 * `finish`, which would print the note, so it is printed here. */
static void explain_per_node_results(struct prepared_task *prepared, const struct launch *launch)
{
    const struct run *run = &launch->run;
    if (!run->is_node_only || run->local_count >= run->rank_count)
        return;
    char note[256];
    TEXT_FORMAT(note,
                "%s does not identify this run beyond one node, so each node has its own result",
                run->launcher);
    arena_note(&prepared->session.arena, note);
    if (!run->is_local_count_exact && launch->rank == 0)
        message_print("%s; `profile-hpc finish` completes each", note);
}

static int start(struct settings *settings, char **command)
{
    static struct launch launch;
    static struct prepared_task prepared;
    char path[PATH_MAX];
    if (!program_file_find(command[0], path))
        return exec_program(command[0], command);
    launch_describe(&launch, settings, command[0]);
    memory_policy_apply(settings);
    if (!supervisor_prepare(&prepared, &launch, settings, path, command))
        return exec_program(path, command);
    explain_per_node_results(&prepared, &launch);
    if (launch.rank == 0)
        settings_report_unset(settings);
    if (launch.rank == 0 && launcher_of_command(path))
        message_print(
            "this profiles %s, with the ranks on this node as its processes; to tell ranks apart, "
            "type `%s ... profile-hpc run PROGRAM`",
            basename(path), basename(path));
    return profile(&prepared, path, command);
}

static int print_help(void)
{
    puts("Usage: profile-hpc run [OPTION]... [--] PROGRAM [ARGUMENT]...\n\n"
         "Profiles a program: alone, or as each task of srun, mpirun, jsrun, lrun or flux run.\n");
    settings_print_help(stdout);
    return EXIT_SUCCESS;
}

/* A mistake in the site's file is not the user's, and must not stop the job. */
static int run_without_profile(struct settings *settings, const struct error *site_error, int argc,
                               char **argv)
{
    static struct launch launch;
    struct error ignored;
    settings->layer = LAYER_COMMAND;
    int first = settings_apply_options(settings, argc, argv, &ignored);
    if (first < 0 || first == argc) {
        message_print("%s", site_error->message);
        return EXIT_USAGE;
    }
    launch_describe(&launch, settings, argv[first]);
    if (launch.rank == 0)
        message_print("%s; running without a profile", site_error->message);
    return exec_program(argv[first], argv + first);
}

static int run(int argc, char **argv)
{
    if (getenv(ARENA_VARIABLE))
        return leave_outer_run(argv);

    static struct settings settings;
    struct error error;
    char path[PATH_MAX];
    bool is_loaded = settings_load(&settings, NULL, &error);
    if (!is_loaded && settings.layer < LAYER_USER)
        return run_without_profile(&settings, &error, argc, argv);
    int first = is_loaded ? settings_apply_options(&settings, argc, argv, &error) : OPTIONS_FAILED;
    if (first == OPTIONS_ASK_HELP)
        return print_help();
    if (first == OPTIONS_ASK_EVENTS)
        return exec_program(installed_path(path, INSTALLED_COMMAND, NULL),
                            (char *[]){"profile-hpc", "events", NULL});
    if (first == OPTIONS_FAILED || first == argc) {
        message_print("%s", first == argc ? "run needs a program; see `profile-hpc run --help`"
                                          : error.message);
        return EXIT_USAGE;
    }

    return start(&settings, argv + first);
}
COMMAND("run", run, "Profile a program, alone or under any launcher");

/* What mpirun puts before each rank, in a batch script or an allocation that is profiled. */
static int run_rank(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_USAGE;
    if (getenv(ARENA_VARIABLE))
        return leave_outer_run(argv);
    static struct settings settings;
    const char *spec = getenv(RANK_SPEC_VARIABLE);
    return spec && settings_load(&settings, spec, NULL) ? start(&settings, argv + 1)
                                                        : exec_program(argv[1], argv + 1);
}
COMMAND("run-rank", run_rank, NULL);
