#include "pipeline/supervisor/supervisor.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/install.h"
#include "pipeline/supervisor/destination.h"
#include "pipeline/supervisor/relay.h"
#include "pipeline/supervisor/system.h"
#include "pipeline/supervisor/writer.h"

/* How long the node's last task waits for the node file. One that failed may be what the launcher
 * is waiting for, to end the job. */
static const uint64_t PATIENCE = 60 * SECOND, PATIENCE_AFTER_FAILURE = 5 * SECOND;

enum { MOST_WRITERS = 3 }; /* that one process starts; what kills a writer may kill the next */

bool supervisor_prepare(struct prepared_task *prepared, const struct launch *launch,
                        const struct settings *settings, const char *program, char **command)
{
    /* `run` makes its own result, and `run-counted` needs none. */
    bool is_ours =
        strcmp(basename(program), PACKAGE) == 0 && command[1] && strncmp(command[1], "run", 3) == 0;
    const char *exemption = is_ours ? "" : settings_exemption(settings, program);
    if (exemption) {
        if (*exemption && launch->rank == 0)
            say("%s", exemption);
        return false;
    }

    struct failure failure;
    sighandler_t on_file_limit = signal(SIGXFSZ, SIG_IGN);
    prepared->task =
        injection_is_possible(&failure)
            ? station_join(&prepared->station, launch, settings, program, command, &failure)
            : 0;
    signal(SIGXFSZ, on_file_limit);
    if (!prepared->task) {
        if (launch->local_rank == 0)
            say("%s; running without a profile", failure.message);
        return false;
    }
    /* Under srun's epilog no node knows that it is the last, so rank 0's has the roofs. */
    if ((settings->roofline || settings->roofs != ROOFS_NO) &&
        (launch->rank == 0 || !launch->run.has_epilog))
        prepared->station.roster->wants_roofs = true;
    char path[PATH_MAX];
    PRINT_TO(prepared->variable, "%u:%s", prepared->task,
             station_arena_path(&prepared->station, path));
    injection_prepare(&prepared->injection, &prepared->station.arena.header->plan, program);
    return true;
}

/* Runs in each task's witness: all wait for the pen, which so passes on when a writer dies. */
static void stand_by(void *data)
{
    struct station *station = data;
    close_files_except((int[]){station->directory, station->arena_file, station->roster_file}, 3);
    for (int writers = 0; writers < MOST_WRITERS; writers++) {
        AUTO_FILE pen = station_take_pen(station, true);
        if (pen < 0 || station->roster->state != STATION_OPEN)
            return;
        writer_start(station, pen);
    }
}

/* Returns false if the time ran out. Waits for a writer that has closed the station to be gone,
 * since Slurm sleeps for a second if it finds a process left in the step. */
static bool await_node_file(struct station *station, uint64_t patience)
{
    const struct roster *roster = station->roster;
    uint32_t arrivals = roster->arrivals;
    uint64_t start = clock_read(CLOCK_MONOTONIC);
    station_ring(station);
    for (int writers = 0;;) {
        if (roster->saved >= arrivals || station_is_busy(station))
            return true;
        int pen = station_take_pen(station, false);
        if (pen >= 0) {
            bool is_open = roster->state == STATION_OPEN;
            bool try_again = is_open && writers++ < MOST_WRITERS;
            if (try_again)
                writer_start(station, pen);
            close(pen);
            if (!try_again)
                return !is_open;
        }
        uint64_t waited = clock_read(CLOCK_MONOTONIC) - start;
        if (waited > patience)
            return false;
        pause_for(MIN(100 * MICROSECOND + waited / 16, 50 * MILLISECOND));
    }
}

static void run_command(const char *const *arguments)
{
    char command[PATH_MAX];
    installed_path(command, INSTALLED_COMMAND, NULL);
    /* The Ctrl-C that ended the program was not meant for this. */
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        relay_follow_parent(parent);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execv(command, (char **)arguments);
    }
    if (child > 0) {
        relay_until_exit(child, (struct relay_options){0});
        return;
    }
    say("cannot start %s %s: %m; `profile-hpc finish` completes the result", command, arguments[1]);
    if (child == 0)
        _exit(EXIT_FAILURE);
}

static void measure_roofs(const struct roster *roster)
{
    char node_file[PATH_MAX], memory[24];
    run_command((const char *[]){PACKAGE, "roofs", roster->claimed,
                                 destination_node_file(&roster->run, roster->claimed, node_file),
                                 PRINT_TO(memory, "%" PRIu64, launch_job_memory()), NULL});
}

/* Once a rank that mpirun has stopped ends, the others may be killed at once, and with them the
 * closing lines. So no task of rank 0's node ends before one of them has named the result. */
static void tell_of_stop(struct station *station, int status)
{
    struct roster *roster = station->roster;
    const struct run *run = &roster->run;
    if (!WIFSIGNALED(status) || (WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGINT) ||
        run->has_epilog || run->rank_count == 1 || roster->measure_only || !*roster->claimed ||
        !station_has_rank(station, 0) || !lock_within(station->directory, SECOND))
        return;
    if (!atomic_exchange(&roster->has_told_of_stop, true))
        say("the run was stopped; `profile-hpc report` reads what was measured, in %s",
            roster->claimed);
    station_unlock_door(station);
}

static void wind_up(struct station *station, int status)
{
    struct roster *roster = station->roster;
    if (station_is_busy(station)) {
        /* The launcher may now kill the others, and the writer with them. */
        if (status != 0)
            station_ring(station);
        return;
    }
    if (!await_node_file(station, status == 0 ? PATIENCE : PATIENCE_AFTER_FAILURE))
        say("the last measurements of %s are not in %s yet; `profile-hpc collect` there writes "
            "them",
            roster->run.node, *roster->claimed ? roster->claimed : roster->run.result);
    if (atomic_exchange(&roster->has_trouble, false))
        say("%s", roster->trouble.message);
    bool ends_run = atomic_exchange(&roster->finish_is_due, false);
    bool ends_node = roster->state == STATION_CLOSED && *roster->claimed;
    if (status == 0 && (roster->run.has_epilog ? ends_node : ends_run) &&
        atomic_exchange(&roster->wants_roofs, false))
        measure_roofs(roster);
    if (ends_run && !roster->measure_only)
        run_command((const char *[]){PACKAGE, "finish", "--epilog", roster->claimed, NULL});
}

static volatile sig_atomic_t program_status;

static void exit_after_fault(int signal)
{
    (void)signal;
    relay_exit(program_status); // NOLINT(bugprone-signal-handler): it only makes system calls
}

/* The arena can be damaged or cut short, and that must not change how the task ends. */
static void survive_faults(int status)
{
    program_status = status;
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGBUS);
    sigaddset(&faults, SIGSEGV);
    signal(SIGBUS, exit_after_fault);
    signal(SIGSEGV, exit_after_fault);
    sigprocmask(SIG_UNBLOCK, &faults, NULL);
}

void supervise(struct station *station, arena_offset task_offset, pid_t program)
{
    /* A pipe must reach its end when the program closes it. */
    close_files_except(
        (int[]){STDERR_FILENO, station->directory, station->arena_file, station->roster_file}, 4);
    struct arena_task *task = arena_at(&station->arena, task_offset, sizeof *task);
    if (task)
        task->program_pid = program;

    bool is_slurm_task = strcmp(station->roster->run.launcher, "slurm") == 0;
    int status =
        relay_until_exit(program, (struct relay_options){stand_by, station, is_slurm_task});

    survive_faults(status);
    if (task) {
        task->wait_status = status;
        task->end = arena_now(&station->arena);
    }
    tell_of_stop(station, status);
    station_leave(station);
    wind_up(station, status);
    relay_exit(status);
}
