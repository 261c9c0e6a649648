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
#include "pipeline/session/memory_policy.h"
#include "pipeline/session/result_dir.h"
#include "pipeline/supervisor/signal_relay.h"
#include "pipeline/supervisor/watchdog.h"
#include "pipeline/writer/recover.h"
#include "pipeline/writer/writer.h"

/* How long the node's last task waits for a writer that makes no progress. A task that failed waits
 * only a short time in all, since the launcher may be waiting for it in order to end the job. */
static const uint64_t WRITER_IDLE_TIMEOUT = 60 * SECOND, FAILED_TASK_TIMEOUT = 5 * SECOND;
static const uint64_t COPY_TIMEOUT = 5 * SECOND;

/* The job may want to unmount its working directory, so the supervisor leaves it. */
static char start_directory[PATH_MAX];

/* How many writers one process starts at most, since what killed one may kill the next. */
enum { MAX_WRITERS = 3 };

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
            ? session_join(&prepared->session, launch, settings, program, command, &error)
            : 0;
    signal(SIGXFSZ, on_file_limit);
    if (!prepared->task) {
        if (launch->local_rank == 0)
            message_print("%s; running without a profile", error.message);
        return false;
    }
    /* With an epilog no node knows that it is the last, so rank 0's node measures the roofs. */
    if ((settings->roofline || settings->roofs != ROOFS_NO) &&
        (launch->rank == 0 || !launch->run.has_epilog))
        session_state_request_roofs(prepared->session.control);
    char path[PATH_MAX];
    TEXT_FORMAT(prepared->variable, "%u:%s", prepared->task,
                session_arena_path(&prepared->session, path));
    injection_prepare(&prepared->injection, &prepared->session.arena.header->plan, program);
    return true;
}

/* Runs in each task's sentinel. Every sentinel blocks on the writer lock. The one that gets it
 * forks the node's writer, so a writer that dies is replaced. */
static void start_writers(void *data)
{
    struct node_session *session = data;
    system_close_fds_except((int[]){session->directory_fd, session->arena_fd, session->control_fd},
                            3);
    for (int writers = 0; writers < MAX_WRITERS; writers++) {
        AUTO_FD lock_fd = session_lock_writer(session, true);
        if (lock_fd < 0 || session->control->state != SESSION_OPEN)
            return;
        writer_start(session, lock_fd);
    }
}

enum write_outcome { OUTCOME_DONE, OUTCOME_SLOW, OUTCOME_STALLED, OUTCOME_WRITER_DIED };

/* Waits until the node file covers this task, or another task has started and will wait instead.
 * The sentinel is gone by now, so a missing writer is replaced here.
 *
 * A writer that has closed the session is waited for until it exits and frees the writer lock,
 * because Slurm sleeps for a second if it finds a process left in the step. */
static enum write_outcome await_node_file(struct node_session *session, bool has_failed)
{
    const struct session_control *control = session->control;
    uint32_t arrivals = control->arrivals;
    uint64_t waited = 0, idle = 0, activity = 0;
    session_wake_writer(session);
    for (int writers = 0;;) {
        if (control->flushed >= arrivals || session_has_running_tasks(session))
            return OUTCOME_DONE;
        int lock_fd = session_lock_writer(session, false);
        if (lock_fd >= 0) {
            bool is_open = control->state == SESSION_OPEN;
            bool try_again = is_open && writers++ < MAX_WRITERS;
            if (try_again)
                writer_start(session, lock_fd);
            close(lock_fd);
            if (!try_again)
                return is_open ? OUTCOME_WRITER_DIED : OUTCOME_DONE;
        }
        if (has_failed ? waited > FAILED_TASK_TIMEOUT : idle > WRITER_IDLE_TIMEOUT)
            return idle > waited / 2 || !has_failed ? OUTCOME_STALLED : OUTCOME_SLOW;
        uint64_t pause = MIN(100 * MICROSECOND + waited / 16, 50 * MILLISECOND);
        system_sleep(pause);
        waited += pause;
        uint64_t before = activity;
        if (waited > SECOND && !control->is_stalled)
            activity = watchdog_activity(control->writer_pid);
        idle = activity == before ? idle + pause : 0;
    }
}

static int exec_command(void *data)
{
    char command[PATH_MAX], **arguments = data;
    /* `finish` prints the result's path relative to its working directory. */
    if (chdir(start_directory) != 0)
        *start_directory = 0;
    execv(installed_path(command, INSTALLED_COMMAND, NULL), arguments);
    message_print("cannot start %s %s: %m; `profile-hpc finish` completes the result", command,
                  arguments[1]);
    return EXIT_FAILURE;
}

/* Runs profile-hpc with these arguments under the watchdog, and passes signals on to it. */
static void run_command(const char *result, const char *const *arguments)
{
    /* Discard pending signals: the Ctrl-C that ended the program was not meant for this command. */
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        fork_die_with_parent(parent);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        watchdog_finish(exec_command, (void *)arguments, result);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        signal_relay_wait(child, (struct signal_relay_options){0});
    else
        message_print("cannot start another process: %m; run `profile-hpc finish %s`", result);
}

static void measure_roofs(const struct session_control *control)
{
    char node_file[PATH_MAX], memory[24];
    run_command(
        control->result_dir,
        (const char *[]){PACKAGE, "roofs", control->result_dir,
                         result_dir_node_file(&control->run, control->result_dir, node_file),
                         TEXT_FORMAT(memory, "%" PRIu64, memory_policy_job_limit()), NULL});
}

/* After SIGINT or SIGTERM, mpirun may kill all ranks as soon as one ends, so `finish` never names
 * the result. One task on rank 0's node names it instead, and the session lock keeps the node's
 * other tasks from ending until it has. */
static void report_stop(struct node_session *session, int status)
{
    struct session_control *control = session->control;
    const struct run *run = &control->run;
    if (!WIFSIGNALED(status) || (WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGINT) ||
        run->has_epilog || run->rank_count == 1 || control->measure_only || !*control->result_dir ||
        !session_has_rank(session, 0) || !system_flock(session->directory_fd, SECOND))
        return;
    if (session_state_take_stop_report(control))
        watchdog_print("the run was stopped; `profile-hpc report` reads what was measured, in %s",
                       control->result_dir);
    session_unlock(session);
}

struct copy_request {
    const struct node_session *session;
    const char *reason;
    char directory[PATH_MAX];
};

static int save_copy(void *data)
{
    struct copy_request *request = data;
    return !writer_save_copy(request->session, request->reason, request->directory);
}

/* Saves the node's measurements in the home directory, because many sites clear /dev/shm when a job
 * ends, and a job cannot tell whether they do. Returns the directory of the copy, or NULL. */
static const char *copy_to_home(const struct node_session *session, const char *reason)
{
    const struct session_control *control = session->control;
    if (!control->is_in_slurm_job || !*control->run.fallback_result ||
        (control->is_stalled && control->fallback_shares_fuse))
        return NULL;
    struct copy_request *request =
        mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (request == MAP_FAILED)
        return NULL;
    *request = (struct copy_request){.session = session, .reason = reason};
    return watchdog_run(save_copy, request, COPY_TIMEOUT) == 0 ? request->directory : NULL;
}

/* Whether stderr is on the file system that hangs. Nobody could read a message there, and writing
 * it could leave a process that cannot be killed. */
static bool is_stderr_stalled(const struct session_control *control)
{
    return control->is_stalled && control->stderr_shares_server;
}

static void report_unwritten(struct node_session *session, const char *reason)
{
    char advice[2 * PATH_MAX];
    const char *copy = copy_to_home(session, reason);
    if (!is_stderr_stalled(session->control))
        watchdog_print("%s; %s%s%s", reason, recover_advice(session, advice, sizeof advice),
                       copy ? "; `profile-hpc report` reads a copy of them in " : "", copy ?: "");
}

/* Waits for the node file, and tells the user if it was not written or the run has no result. */
static void await_and_report(struct node_session *session, int status)
{
    static const char *const causes[] = {[OUTCOME_SLOW] = "writing them takes too long",
                                         [OUTCOME_STALLED] = "a file system does not answer",
                                         [OUTCOME_WRITER_DIED] =
                                             "the process that writes them keeps dying"};
    struct session_control *control = session->control;
    struct error reason;
    enum write_outcome outcome = await_node_file(session, status != 0);
    if (outcome == OUTCOME_STALLED)
        session_state_set_stalled(control, true);
    if (outcome != OUTCOME_DONE) {
        error_set(&reason, outcome == OUTCOME_STALLED ? ETIMEDOUT : EIO,
                  "the last measurements are not in %s yet, because %s",
                  *control->result_dir ? control->result_dir : control->run.result,
                  causes[outcome]);
        report_unwritten(session, reason.message);
    } else if (session_state_take_error(control)) {
        if (control->state == SESSION_UNFLUSHED)
            report_unwritten(session, control->error.message);
        else if (!is_stderr_stalled(control))
            watchdog_print("%s", control->error.message);
    }
}

/* What a supervisor does once its program has ended and it has left the session. While other tasks
 * run on the node, that is nothing. The node's last task waits for the node file, and then measures
 * the roofs if they are wanted and its program succeeded. If it is also the last task of a run
 * without an epilog, it runs `finish`. */
static void finalize_task(struct node_session *session, int status)
{
    struct session_control *control = session->control;
    if (session_has_running_tasks(session)) {
        /* After a failure the launcher may kill the other tasks and the writer, so checkpoint now.
         */
        if (status != 0)
            session_wake_writer(session);
        return;
    }
    await_and_report(session, status);
    bool ends_run = session_state_take_finish(control);
    bool ends_node = control->state == SESSION_CLOSED && *control->result_dir;
    if (status == 0 && (control->run.has_epilog ? ends_node : ends_run) &&
        session_state_take_roofs(control))
        measure_roofs(control);
    if (ends_run && !control->measure_only)
        run_command(control->result_dir,
                    (const char *[]){PACKAGE, "finish", "--epilog", control->result_dir, NULL});
}

static volatile sig_atomic_t program_status;

static void exit_after_fault(int signal)
{
    (void)signal;
    static const char LINE[] = "profile-hpc: the measurements in local-dir were damaged, so the "
                               "result is missing or incomplete\n";
    ssize_t written = write(STDERR_FILENO, LINE, sizeof LINE - 1);
    (void)written;
    // NOLINTNEXTLINE(bugprone-signal-handler): it only makes system calls
    signal_relay_exit(program_status);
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

void supervisor_run(struct node_session *session, arena_offset task_offset, pid_t program)
{
    if (!getcwd(start_directory, sizeof start_directory) || chdir("/") != 0)
        *start_directory = 0;
    /* Tell the writer, which closes stderr, which file that is. A step's task has a pipe to srun,
     * and srun's own stderr is in STEP_STDERR. */
    char errors[PATH_MAX] = "";
    if (readlink("/proc/self/fd/2", errors, sizeof errors - 1) > 0 && *errors == '/')
        TEXT_FORMAT(session->stderr_path, "%s", errors);
    else
        TEXT_FORMAT(session->stderr_path, "%s", getenv(STEP_STDERR) ?: "");
    /* Close our copies of the program's descriptors, so that a pipe's reader sees EOF when the
     * program closes it. */
    system_close_fds_except(
        (int[]){STDERR_FILENO, session->directory_fd, session->arena_fd, session->control_fd}, 4);
    /* pwrite(), because a store would raise SIGBUS if the program has already truncated the arena.
     */
    ssize_t written = pwrite(session->arena_fd, &program, sizeof program,
                             task_offset + offsetof(struct arena_task, program_pid));
    (void)written;

    bool is_slurm_task = strcmp(session->control->run.launcher, "slurm") == 0;
    int status = signal_relay_wait(
        program, (struct signal_relay_options){start_writers, session, is_slurm_task});

    survive_faults(status);
    struct arena_task *task = arena_at(&session->arena, task_offset, sizeof *task);
    if (task) {
        task->wait_status = status;
        task->end = arena_now(&session->arena);
    }
    report_stop(session, status);
    session_leave(session);
    finalize_task(session, status);
    signal_relay_exit(status);
}
