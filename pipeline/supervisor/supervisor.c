#include "pipeline/supervisor/supervisor.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/launch/contract.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/install.h"
#include "common/util/message.h"
#include "common/util/system.h"
#include "pipeline/session/result_dir.h"
#include "pipeline/supervisor/signal_relay.h"
#include "pipeline/supervisor/watchdog.h"
#include "pipeline/writer/recover.h"
#include "pipeline/writer/writer.h"

/* How long the node's last task waits for a writer that makes no progress. One that failed may be
 * what the launcher is waiting for, to end the job, and waits no longer in any case. */
static const uint64_t TIMEOUT = 60 * SECOND, TIMEOUT_AFTER_FAILURE = 5 * SECOND;
static const uint64_t COPY_TIMEOUT = 5 * SECOND;

/* The job may want to unmount its working directory, so the supervisor leaves it. */
static char start_directory[PATH_MAX];

enum { MAX_WRITERS = 3 }; /* that one process starts; what kills a writer may kill the next */

bool supervisor_prepare(struct prepared_task *prepared, const struct launch *launch,
                        const struct settings *settings, const char *program, char **command)
{
    /* `run` makes its own result, and `run-counted` needs none. */
    bool is_ours =
        strcmp(basename(program), PACKAGE) == 0 && command[1] && strncmp(command[1], "run", 3) == 0;
    const char *exemption = is_ours ? "" : settings_exemption(settings, program);
    if (exemption) {
        if (*exemption && launch->rank == 0)
            message_print("%s", exemption);
        return false;
    }

    struct error error;
    sighandler_t on_file_limit = signal(SIGXFSZ, SIG_IGN);
    prepared->task =
        injection_is_possible(&error)
            ? station_join(&prepared->station, launch, settings, program, command, &error)
            : 0;
    signal(SIGXFSZ, on_file_limit);
    if (!prepared->task) {
        if (launch->local_rank == 0)
            message_print("%s; running without a profile", error.message);
        return false;
    }
    /* Under srun's epilog no node knows that it is the last, so rank 0's has the roofs. */
    if ((settings->roofline || settings->roofs != ROOFS_NO) &&
        (launch->rank == 0 || !launch->run.has_epilog))
        prepared->station.roster->wants_roofs = true;
    char path[PATH_MAX];
    TEXT_FORMAT(prepared->variable, "%u:%s", prepared->task,
                station_arena_path(&prepared->station, path));
    injection_prepare(&prepared->injection, &prepared->station.arena.header->plan, program);
    return true;
}

/* Runs in each task's witness: all wait for the pen, which so passes on when a writer dies. */
static void stand_by(void *data)
{
    struct station *station = data;
    system_close_fds_except((int[]){station->directory, station->arena_file, station->roster_file},
                            3);
    for (int writers = 0; writers < MAX_WRITERS; writers++) {
        AUTO_FD pen = station_take_pen(station, true);
        if (pen < 0 || station->roster->state != STATION_OPEN)
            return;
        writer_start(station, pen);
    }
}

enum outcome { OUTCOME_DONE, OUTCOME_SLOW, OUTCOME_STALLED, OUTCOME_WRITER_DIED };

/* Waits for a writer that has closed the station to be gone, since Slurm sleeps for a second if it
 * finds a process left in the step. */
static enum outcome await_node_file(struct station *station, bool has_failed)
{
    const struct roster *roster = station->roster;
    uint32_t arrivals = roster->arrivals;
    uint64_t waited = 0, idle = 0, activity = 0;
    station_ring(station);
    for (int writers = 0;;) {
        if (roster->saved >= arrivals || station_is_busy(station))
            return OUTCOME_DONE;
        int pen = station_take_pen(station, false);
        if (pen >= 0) {
            bool is_open = roster->state == STATION_OPEN;
            bool try_again = is_open && writers++ < MAX_WRITERS;
            if (try_again)
                writer_start(station, pen);
            close(pen);
            if (!try_again)
                return is_open ? OUTCOME_WRITER_DIED : OUTCOME_DONE;
        }
        if (has_failed ? waited > TIMEOUT_AFTER_FAILURE : idle > TIMEOUT)
            return idle > waited / 2 || !has_failed ? OUTCOME_STALLED : OUTCOME_SLOW;
        uint64_t pause = MIN(100 * MICROSECOND + waited / 16, 50 * MILLISECOND);
        system_sleep(pause);
        waited += pause;
        uint64_t before = activity;
        if (waited > SECOND && !roster->is_stalled)
            activity = watchdog_activity(roster->writer_pid);
        idle = activity == before ? idle + pause : 0;
    }
}

static int exec_command(void *data)
{
    char command[PATH_MAX], **arguments = data;
    /* The closing lines name the result as it is seen from there. */
    if (chdir(start_directory) != 0)
        *start_directory = 0;
    execv(installed_path(command, INSTALLED_COMMAND, NULL), arguments);
    message_print("cannot start %s %s: %m; `profile-hpc finish` completes the result", command,
                  arguments[1]);
    return EXIT_FAILURE;
}

static void run_command(const char *result, const char *const *arguments)
{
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
        watchdog_finish(exec_command, (void *)arguments, result);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        relay_until_exit(child, (struct relay_options){0});
    else
        message_print("cannot start another process: %m; run `profile-hpc finish %s`", result);
}

static void measure_roofs(const struct roster *roster)
{
    char node_file[PATH_MAX], memory[24];
    run_command(roster->claimed,
                (const char *[]){PACKAGE, "roofs", roster->claimed,
                                 destination_node_file(&roster->run, roster->claimed, node_file),
                                 TEXT_FORMAT(memory, "%" PRIu64, launch_job_memory()), NULL});
}

/* Once a rank that mpirun has stopped ends, the others may be killed at once, and with them the
 * closing lines. So no task of rank 0's node ends before one of them has named the result. */
static void tell_of_stop(struct station *station, int status)
{
    struct roster *roster = station->roster;
    const struct run *run = &roster->run;
    if (!WIFSIGNALED(status) || (WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGINT) ||
        run->has_epilog || run->rank_count == 1 || roster->measure_only || !*roster->claimed ||
        !station_has_rank(station, 0) || !system_flock(station->directory, SECOND))
        return;
    if (!atomic_exchange(&roster->has_told_of_stop, true))
        watchdog_say("the run was stopped; `profile-hpc report` reads what was measured, in %s",
                     roster->claimed);
    station_unlock_door(station);
}

struct copy_request {
    const struct station *station;
    const char *reason;
    char directory[PATH_MAX];
};

static int save_copy(void *data)
{
    struct copy_request *request = data;
    return !writer_save_copy(request->station, request->reason, request->directory);
}

/* Many sites give each job a /dev/shm of its own, or clear it afterwards, and a job cannot tell.
 * Returns the directory of the copy, or NULL. */
static const char *copy_to_home(const struct station *station, const char *reason)
{
    const struct roster *roster = station->roster;
    if (!roster->is_in_slurm_job || !*roster->run.spare_result ||
        (roster->is_stalled && roster->spare_shares_fuse))
        return NULL;
    struct copy_request *request =
        mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (request == MAP_FAILED)
        return NULL;
    *request = (struct copy_request){.station = station, .reason = reason};
    return watchdog_run(save_copy, request, COPY_TIMEOUT) == 0 ? request->directory : NULL;
}

/* Nobody could read a message there, and writing it would leave an unkillable process. */
static bool is_stderr_stalled(const struct roster *roster)
{
    return roster->is_stalled && roster->stderr_shares_server;
}

static void tell_of_unwritten(struct station *station, const char *reason)
{
    char advice[2 * PATH_MAX];
    const char *copy = copy_to_home(station, reason);
    if (!is_stderr_stalled(station->roster))
        watchdog_say("%s; %s%s%s", reason, leftovers_describe(station, advice, sizeof advice),
                     copy ? "; `profile-hpc report` reads a copy of them in " : "", copy ?: "");
}

static void see_to_node_file(struct station *station, int status)
{
    static const char *const causes[] = {[OUTCOME_SLOW] = "writing them takes too long",
                                         [OUTCOME_STALLED] = "a file system does not answer",
                                         [OUTCOME_WRITER_DIED] =
                                             "the process that writes them keeps dying"};
    struct roster *roster = station->roster;
    struct error reason;
    enum outcome outcome = await_node_file(station, status != 0);
    if (outcome == OUTCOME_STALLED)
        roster->is_stalled = true;
    if (outcome != OUTCOME_DONE) {
        error_set(&reason, outcome == OUTCOME_STALLED ? ETIMEDOUT : EIO,
                  "the last measurements are not in %s yet, because %s",
                  *roster->claimed ? roster->claimed : roster->run.result, causes[outcome]);
        tell_of_unwritten(station, reason.message);
    } else if (atomic_exchange(&roster->has_trouble, false)) {
        if (roster->state == STATION_STRANDED)
            tell_of_unwritten(station, roster->trouble.message);
        else if (!is_stderr_stalled(roster))
            watchdog_say("%s", roster->trouble.message);
    }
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
    see_to_node_file(station, status);
    bool ends_run = atomic_exchange(&roster->finish_is_due, false);
    bool ends_node = roster->state == STATION_CLOSED && *roster->claimed;
    if (status == 0 && (roster->run.has_epilog ? ends_node : ends_run) &&
        atomic_exchange(&roster->wants_roofs, false))
        measure_roofs(roster);
    if (ends_run && !roster->measure_only)
        run_command(roster->claimed,
                    (const char *[]){PACKAGE, "finish", "--epilog", roster->claimed, NULL});
}

static volatile sig_atomic_t program_status;

static void exit_after_fault(int signal)
{
    (void)signal;
    static const char LINE[] = "profile-hpc: the measurements in local-dir were damaged, so the "
                               "result is missing or incomplete\n";
    ssize_t written = write(STDERR_FILENO, LINE, sizeof LINE - 1);
    (void)written;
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
    if (!getcwd(start_directory, sizeof start_directory) || chdir("/") != 0)
        *start_directory = 0;
    /* The writer has no stderr. That of a step's task is a pipe, which leads to that of srun. */
    char errors[PATH_MAX] = "";
    if (readlink("/proc/self/fd/2", errors, sizeof errors - 1) > 0 && *errors == '/')
        TEXT_FORMAT(station->stderr_path, "%s", errors);
    else
        TEXT_FORMAT(station->stderr_path, "%s", getenv(STEP_STDERR) ?: "");
    /* A pipe must reach its end when the program closes it. */
    system_close_fds_except(
        (int[]){STDERR_FILENO, station->directory, station->arena_file, station->roster_file}, 4);
    /* Not through the mapping: the program may already have cut the arena short. */
    ssize_t written = pwrite(station->arena_file, &program, sizeof program,
                             task_offset + offsetof(struct arena_task, program_pid));
    (void)written;

    bool is_slurm_task = strcmp(station->roster->run.launcher, "slurm") == 0;
    int status =
        relay_until_exit(program, (struct relay_options){stand_by, station, is_slurm_task});

    survive_faults(status);
    struct arena_task *task = arena_at(&station->arena, task_offset, sizeof *task);
    if (task) {
        task->wait_status = status;
        task->end = arena_now(&station->arena);
    }
    tell_of_stop(station, status);
    station_leave(station);
    wind_up(station, status);
    relay_exit(status);
}
