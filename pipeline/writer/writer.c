#include "pipeline/writer/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/format/layout.h"
#include "common/util/clock.h"
#include "common/util/system.h"
#include "pipeline/session/batch_script.h"
#include "pipeline/session/completion.h"
#include "pipeline/session/describe.h"
#include "pipeline/session/result_dir.h"
#include "pipeline/session/result_name.h"
#include "pipeline/writer/checkpoint.h"
#include "pipeline/writer/diagnose.h"
#include "pipeline/writer/fuse_probe.h"
#include "pipeline/writer/proc_poll.h"
#include "pipeline/writer/recover.h"

/* We promise that a kill loses at most max(2 s, min(60 s, a fifth of the run)). These limits are
 * lower, to leave time for the write. */
static const uint64_t MIN_CHECKPOINT_INTERVAL = 1500 * MILLISECOND,
                      MAX_CHECKPOINT_INTERVAL = 50 * SECOND;
enum { INTERVALS_PER_RUN = 6 };

static const uint64_t FIRST_CHECKPOINT_DELAY = 500 * MILLISECOND;
static const uint64_t MIN_POLL_INTERVAL = 10 * MILLISECOND, MAX_POLL_INTERVAL = SECOND;
enum { POLLS_PER_RUN = 8, MIN_COMPACTED_SIZE = 1 << 18 };

static const uint64_t PROBE_TIMEOUT = SECOND;
/* Outside a cgroup nothing kills the writer with its job, so SIGALRM does after this long. */
enum { FINAL_WRITE_TIMEOUT_SECONDS = 3600 };

struct writer {
    struct node_session *session;
    struct session_control *control;
    struct binaries binaries;
    struct checkpoints *log; /* the node file, or NULL if the next checkpoint starts a new one */
    uint64_t compacted_size; /* of the file when it was started; it is rewritten at twice this */
    struct node_info info;
    struct utsname system;
    char processor[128];
    struct error error;
    struct fuse_probe probe, script_probe;
    bool needs_probe, has_alarm;
    bool has_skipped_orphans; /* recover_in_background must run again once result_device is known */
};

static void close_log(struct writer *writer)
{
    checkpoints_free(writer->log);
    writer->log = NULL;
}

/* True once there is something to profile: the program has started, or a batch script has run
 * something other than a utility. That program then names the script's result. */
static bool has_program_to_profile(struct writer *writer)
{
    struct session_control *control = writer->control;
    struct arena *arena = &writer->session->arena;
    if (*control->result_dir)
        return true;
    if (!control->run.is_script)
        return diagnose_has_started(writer->session);
    const char *program = batch_script_main_program(arena);
    struct arena_task *task = arena_at(arena, arena->header->tasks.first, sizeof *task);
    if (!program || !task)
        return false;
    AUTO_BUFFER command = {0};
    describe_command(&command, (char *[]){(char *)program, NULL});
    buffer_put_string(&command, "");
    task->command = arena_copy(arena, command.data, command.size);
    result_name_after(&control->run, program);
    return true;
}

/* Makes sure that the session has a result directory: the wanted one, or else the fallback. */
static bool claim_directory(struct writer *writer, bool may_use_fallback)
{
    struct session_control *control = writer->control;
    const struct run *run = &control->run;
    /* The user may have removed it, and another run may have taken its name. */
    if (*control->result_dir && result_dir_is_lost(run, control->result_dir)) {
        close_log(writer);
        session_state_result_lost(control);
    }
    if (*control->result_dir)
        return true;
    char claimed[PATH_MAX];
    if (result_dir_claim(run, run->result, claimed, &writer->error)) {
        session_state_result_claimed(control, claimed);
        return true;
    }
    if (!may_use_fallback || !*run->fallback_result ||
        !result_dir_claim(run, run->fallback_result, claimed, NULL))
        return false;
    session_state_result_claimed(control, claimed);
    char note[sizeof writer->error.message + 64];
    arena_note(&writer->session->arena,
               TEXT_FORMAT(note, "%s; the result is in the home directory", writer->error.message));
    return true;
}

static bool is_on_device(const char *path, dev_t device)
{
    struct stat status;
    return path && *path == '/' && stat(path, &status) == 0 && status.st_dev == device;
}

static void describe_file_system(struct writer *writer, const char *directory)
{
    struct session_control *control = writer->control;
    struct stat status;
    if (stat(directory, &status) != 0)
        return;
    bool is_fuse = system_is_fuse(directory);
    writer->needs_probe = is_fuse && control->is_in_slurm_job;
    control->result_device = status.st_dev;
    control->stderr_shares_server = (is_fuse || system_is_network_fs(directory)) &&
                                    is_on_device(writer->session->stderr_path, status.st_dev);
    control->fallback_shares_fuse =
        writer->needs_probe && is_on_device(getenv("HOME"), status.st_dev);
}

static bool claim_result(struct writer *writer, bool may_use_fallback)
{
    if (!claim_directory(writer, may_use_fallback))
        return false;
    if (!writer->log)
        describe_file_system(writer, writer->control->result_dir);
    return true;
}

/* A script may run for hours before it needs a result, and until then the result has no file for a
 * FUSE probe. So one is made now in the working directory, which is likely to answer because Slurm
 * has just entered it. */
static void prepare_script_probe(struct writer *writer)
{
    const struct session_control *control = writer->control;
    size_t length = strlen(control->working_dir);
    if (!control->run.is_script || *control->result_dir || control->is_stalled ||
        strncmp(control->run.result, control->working_dir, length) != 0 ||
        control->run.result[length] != '/' || !system_is_fuse(control->working_dir))
        return;
    describe_file_system(writer, control->working_dir);
    fuse_probe_create(&writer->script_probe, control->working_dir);
}

/* Call before each use of a file system, and end_io after it. Returns false if a FUSE server does
 * not answer, in which case the use could block for good. */
static bool begin_io(struct writer *writer, bool may_claim)
{
    bool is_first = writer->script_probe.page && may_claim &&
                    batch_script_main_program(&writer->session->arena);
    session_state_set_stalled(
        writer->control,
        !fuse_probe_ask(is_first ? &writer->script_probe : &writer->probe, PROBE_TIMEOUT));
    return !writer->control->is_stalled;
}

static void end_io(struct writer *writer)
{
    char path[PATH_MAX];
    if (!writer->needs_probe || !*writer->control->result_dir)
        return;
    fuse_probe_free(&writer->script_probe);
    fuse_probe_reset(&writer->probe,
                     TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, writer->control->result_dir));
}

static void describe_node(struct writer *writer)
{
    const struct session_control *control = writer->control;
    const struct run *run = &control->run;
    const struct arena_header *header = writer->session->arena.header;
    char path[PATH_MAX];
    uname(&writer->system);
    describe_processor(writer->processor, sizeof writer->processor);
    writer->info = (struct node_info){.name = run->node,
                                      .machine = writer->system.machine,
                                      .processor = writer->processor,
                                      .run_key = run->key,
                                      .launcher = run->launcher,
                                      .job = run->job,
                                      .step = run->step,
                                      .directory = control->working_dir,
                                      .spec = control->spec,
                                      .environment = control->environment,
                                      .rank_count = run->rank_count,
                                      .origin = header->origin_epoch,
                                      .traced = header->plan.trace};
    if (run_may_span_nodes(run))
        describe_clock(&writer->info, TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, control->result_dir));
}

/* For the final file: records whether every task's end is known, and when the last activity was. */
static void describe_end(struct writer *writer)
{
    struct arena *arena = &writer->session->arena;
    uint64_t last = MAX(writer->control->last_seen, writer->control->last_join);
    writer->info.complete = true;
    struct arena_walk walk = arena_walk(&arena->header->tasks);
    for (const struct arena_task *task; (task = arena_next(arena, &walk, sizeof *task));) {
        last = MAX(last, arena_plausible(arena, task->end));
        writer->info.complete &= task->end != 0;
    }
    writer->info.last_seen = MAX(last, checkpoints_last_sample(arena));
}

static bool write_checkpoint(struct writer *writer, enum checkpoint_kind kind)
{
    struct node_session *session = writer->session;
    char path[PATH_MAX];
    if (!writer->info.name) {
        describe_node(writer);
        if (session_state_begin_writing(writer->control))
            result_dir_remove_temporaries(&writer->control->run, writer->control->result_dir);
    }
    binaries_open_new(&writer->binaries, &session->arena);
    if (kind == CHECKPOINT_LAST) {
        binaries_copy_to_result(&writer->binaries, session);
        diagnose_missing_profiles(session);
        describe_end(writer);
    } else {
        writer->info.complete = false;
        writer->info.last_seen = arena_now(&session->arena);
    }

    /* The file is a log of changes. Compact it by starting a new one, when it has doubled or is
     * final. */
    if (writer->log &&
        (kind == CHECKPOINT_LAST || checkpoints_size(writer->log) / 2 > writer->compacted_size))
        close_log(writer);
    bool is_fresh = !writer->log;
    if (is_fresh)
        writer->log = checkpoints_create(
            result_dir_node_file(&writer->control->run, writer->control->result_dir, path),
            &session->arena, writer->control->run.is_script, &writer->error);
    if (is_fresh && kind == CHECKPOINT_TRACE)
        kind = CHECKPOINT_FULL;
    bool written = writer->log && checkpoints_write(writer->log, kind, &writer->info,
                                                    &writer->binaries, &writer->error);
    if (written && is_fresh)
        writer->compacted_size = MAX(checkpoints_size(writer->log), MIN_COMPACTED_SIZE / 2);
    if (!written || kind == CHECKPOINT_LAST)
        close_log(writer);
    else if (kind == CHECKPOINT_FULL)
        binaries_copy_to_result(&writer->binaries, session);
    return written;
}

/* Between 5/8 of the interval and all of it, so that the nodes drift apart. */
static uint64_t jitter(uint64_t interval)
{
    return interval - (uint64_t)((double)interval * drand48() * 3 / 8);
}

/* The time `interval` from now, with the interval kept between the limits for polling. */
static uint64_t next_poll_time(uint64_t now, uint64_t interval)
{
    return now + jitter(MIN(MAX(interval, MIN_POLL_INTERVAL), MAX_POLL_INTERVAL));
}

/* Opens new binaries, and closes those that would keep the job from unmounting or freeing space. */
static void release_binaries(struct writer *writer)
{
    struct binaries *binaries = &writer->binaries;
    binaries_open_new(binaries, &writer->session->arena);
    binaries_release(binaries, writer->session);
    if (!binaries_pin_job_files(binaries, writer->session))
        return;
    if (has_program_to_profile(writer) && claim_result(writer, true))
        binaries_copy_to_result(binaries, writer->session);
    binaries_drop(binaries, writer->session);
}

static void set_alarm(struct writer *writer, bool is_wanted)
{
    if (writer->has_alarm != is_wanted)
        alarm(is_wanted ? FINAL_WRITE_TIMEOUT_SECONDS : 0);
    writer->has_alarm = is_wanted;
}

/* The writer's main loop. Polls the processes, and writes checkpoints at intervals that grow with
 * the run, or at once after session_wake_writer. Returns when no task is running. */
static void checkpoint_while_running(struct writer *writer)
{
    struct node_session *session = writer->session;
    struct arena *arena = &session->arena;
    uint64_t due = jitter(FIRST_CHECKPOINT_DELAY), trace_due = 0;
    bool is_urgent = false;
    for (uint32_t wakeups = writer->control->wakeups; session_has_running_tasks(session);) {
        uint64_t now = arena_now(arena);
        session_state_tasks_seen(writer->control, now);
        set_alarm(writer, false);
        proc_poll_update(arena);
        due = is_urgent ? now : due;
        bool wants_trace = writer->log && writer->info.traced && now >= trace_due;
        bool wants_claim = !*writer->control->result_dir && !writer->control->run.is_script &&
                           has_program_to_profile(writer);
        bool may_claim =
            now >= due || wants_claim || binaries_pin_job_files(&writer->binaries, session);
        if (may_claim || wants_trace || binaries_have_new_modules(&writer->binaries, arena)) {
            if (!begin_io(writer, may_claim))
                continue;
            release_binaries(writer);
            if (now >= due) {
                due = now + jitter(MIN(MAX(now / INTERVALS_PER_RUN, MIN_CHECKPOINT_INTERVAL),
                                       MAX_CHECKPOINT_INTERVAL));
                if (has_program_to_profile(writer) && claim_result(writer, true))
                    write_checkpoint(writer, CHECKPOINT_FULL);
            } else if (wants_trace && writer->log) {
                trace_due = next_poll_time(now, now);
                write_checkpoint(writer, CHECKPOINT_TRACE);
            } else if (wants_claim) {
                claim_result(writer, true);
            }
            /* A checkpoint may have opened more. */
            binaries_release(&writer->binaries, session);
            end_io(writer);
        }
        if (writer->has_skipped_orphans && writer->control->result_device) {
            recover_in_background(session);
            writer->has_skipped_orphans = false;
        }
        uint64_t next = MIN(due, next_poll_time(now, now / POLLS_PER_RUN));
        if (trace_due > now)
            next = MIN(next, trace_due);
        session_await_wakeup(session, wakeups, next - MIN(next, arena_now(arena)));
        is_urgent = wakeups != writer->control->wakeups;
        wakeups = writer->control->wakeups;
    }
}

/* If the program fails to start on some nodes only, the result should say on which. */
static bool has_started_elsewhere(const struct run *run)
{
    if (run->local_count >= run->rank_count)
        return false;
    system_sleep(FIRST_CHECKPOINT_DELAY);
    return !result_dir_is_lost(run, run->result);
}

/* Writes the final node file for `arrivals` tasks, which have all left, and tells the other nodes.
 * Also succeeds if the run needs no result. */
static bool write_final_file(struct writer *writer, uint32_t arrivals, bool may_use_fallback)
{
    struct session_control *control = writer->control;
    if (!has_program_to_profile(writer) && !has_started_elsewhere(&control->run)) {
        struct error reason;
        session_state_set_stalled(control, !fuse_probe_ask(&writer->script_probe, PROBE_TIMEOUT));
        session_state_no_result(control,
                                diagnose_missing_result(writer->session, &reason) ? &reason : NULL);
        return true;
    }
    if (!claim_result(writer, may_use_fallback) || !write_checkpoint(writer, CHECKPOINT_LAST))
        return false;
    bool is_run_over =
        completion_report(&control->run, control->result_dir, control->reported, arrivals);
    session_state_end_reported(control, arrivals, is_run_over);
    return true;
}

/* Writes the final node file, and then ends the session: closes it, or marks it unflushed if the
 * write failed. Returns false if the session stays open, because a task has joined or still may, or
 * because the file system or the session lock is not available yet.
 *
 * The write can be slow, so it is done without the session lock. A task can therefore join
 * meanwhile, which is checked again under the lock. */
static bool try_to_close(struct writer *writer)
{
    struct node_session *session = writer->session;
    struct session_control *control = writer->control;
    uint32_t arrivals = control->arrivals;
    if (session_has_running_tasks(session))
        return false;
    set_alarm(writer, true);
    bool is_written = control->flushed == arrivals;
    if (!is_written) {
        if (!begin_io(writer, true))
            return false;
        is_written = write_final_file(writer, arrivals, true);
        end_io(writer);
    }
    if (!session_lock(session)) {
        if (is_written)
            session_state_flushed(control, arrivals);
        return false;
    }
    bool ends = session_state_may_end(control, arrivals, is_written, arena_now(&session->arena)) &&
                !session_has_running_tasks(session);
    if (ends && is_written)
        session_close(session);
    else if (ends)
        session_state_flush_failed(control, &writer->error);
    else if (is_written)
        session_state_flushed(control, arrivals);
    session_unlock(session);
    return ends;
}

static void prepare_process(const struct node_session *session, int lock_fd)
{
    prctl(PR_SET_NAME, "phpc-writer");
    system_close_fds_except(
        (int[]){session->directory_fd, session->arena_fd, session->control_fd, lock_fd}, 4);
    /* The writer must outlive the task that started it, and a kill of that task's process group. */
    setsid();
    signal(SIGCHLD, SIG_IGN);
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    signal(SIGALRM, SIG_IGN); /* discards a pending SIGALRM that was meant for the job */
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    srand48((long)clock_read(CLOCK_REALTIME));
}

void writer_start(struct node_session *session, int lock_fd)
{
    if (fork() != 0)
        return;
    prepare_process(session, lock_fd);
    /* flock() belongs to the open file description, which fork shares. Reopen the directory, so
     * that our session lock excludes the parent. */
    session->directory_fd = system_open(session->directory_fd, ".", O_RDONLY | O_DIRECTORY, 0);
    session_state_writer_started(session->control, getpid());
    struct writer writer = {.session = session, .control = session->control};
    prepare_script_probe(&writer);
    writer.has_skipped_orphans = !recover_in_background(session);
    for (;;) {
        checkpoint_while_running(&writer);
        uint32_t wakeups = session->control->wakeups;
        if (try_to_close(&writer))
            _exit(EXIT_SUCCESS);
        if (!session_has_running_tasks(session) && session_state_is_flushed(session->control))
            session_await_wakeup(session, wakeups, MAX_POLL_INTERVAL);
    }
}

bool writer_flush_orphan(struct node_session *session)
{
    struct writer writer = {.session = session, .control = session->control};
    mode_t own_mask = umask(session->control->umask);
    bool is_written = write_final_file(&writer, session->control->arrivals, false);
    umask(own_mask);
    binaries_free(&writer.binaries);
    session_state_set_stalled(session->control, false);
    if (!is_written)
        session_state_flush_failed(session->control, &writer.error);
    return is_written;
}

struct ring_position {
    struct arena_points *ring;
    uint64_t drained;
};

static void remember_rings(struct arena *arena, arena_offset offset, struct buffer *positions)
{
    enum { MAX_RINGS = 64 }; /* a longer list has a cycle, in a damaged arena */
    struct arena_points *ring;
    for (int i = 0; i < MAX_RINGS && (ring = arena_at(arena, offset, sizeof *ring)); i++) {
        buffer_put(positions, &(struct ring_position){ring, ring->drained},
                   sizeof(struct ring_position));
        offset = ring->next;
    }
}

bool writer_save_copy(const struct node_session *session, const char *reason, char copy[PATH_MAX])
{
    static struct session_control control;
    memcpy(&control, session->control, sizeof control);
    control.allow_copies = control.run.is_named_by_user = false;
    control.run.has_epilog = true; /* so that no other node is waited for */
    struct node_session own = *session;
    own.control = &control;
    struct writer writer = {.session = &own, .control = &control, .binaries.never_opens = true};
    if (!has_program_to_profile(&writer) ||
        !result_dir_claim(&control.run, control.run.fallback_result, control.result_dir, NULL))
        return false;

    /* A checkpoint drains the trace rings, but the run's own result still needs those records. So
     * the rings' positions are restored afterwards. */
    AUTO_BUFFER positions = {0};
    struct arena_walk walk = arena_walk(&own.arena.header->streams);
    for (struct arena_stream *stream; (stream = arena_next(&own.arena, &walk, sizeof *stream));) {
        remember_rings(&own.arena, stream->trace, &positions);
        remember_rings(&own.arena, stream->events, &positions);
        remember_rings(&own.arena, stream->timed, &positions);
    }
    char note[sizeof control.error.message + 128];
    if (own.arena.header->plan.trace)
        arena_note(&own.arena,
                   TEXT_FORMAT(note,
                               "%s; a copy of the result in the home directory has only "
                               "the end of the trace",
                               reason));
    bool is_written = write_checkpoint(&writer, CHECKPOINT_LAST);
    const struct ring_position *position = (struct ring_position *)positions.data;
    for (size_t i = 0; i < positions.size / sizeof *position; i++)
        position[i].ring->drained = position[i].drained;
    binaries_free(&writer.binaries);
    text_format(copy, PATH_MAX, "%s", control.result_dir);
    return is_written;
}
