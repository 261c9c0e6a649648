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

/* A kill takes away at most max(2 s, min(60 s, a fifth of the run)), with time to spare for
 * writing. */
static const uint64_t SHORTEST_INTERVAL = 1500 * MILLISECOND, LONGEST_INTERVAL = 50 * SECOND;
enum { INTERVALS_PER_RUN = 6 };

static const uint64_t FIRST_CHECKPOINT = 500 * MILLISECOND;
static const uint64_t SHORTEST_ROUND = 10 * MILLISECOND, LONGEST_ROUND = SECOND;
enum { ROUNDS_PER_RUN = 8, SMALLEST_TO_COMPACT = 1 << 18 };

static const uint64_t PROBE_TIMEOUT = SECOND;
/* Where nothing kills the writer with its job, it waits this long for the file system. */
enum { FINAL_WRITE_TIMEOUT_SECONDS = 3600 };

struct writer {
    struct node_session *session;
    struct session_control *control;
    struct binaries binaries;
    struct checkpoints *log;
    uint64_t compacted_size;
    struct node_info info;
    struct utsname system;
    char processor[128];
    struct error error;
    struct fuse_probe probe, script_probe;
    bool needs_probe, has_alarm;
    bool has_skipped_orphans;
};

static void close_log(struct writer *writer)
{
    checkpoints_free(writer->log);
    writer->log = NULL;
}

/* A program that could not be started is none. Nor has a script any until it has run a real
 * program, which then stands for it. */
static bool has_subject(struct writer *writer)
{
    struct session_control *control = writer->control;
    struct arena *arena = &writer->session->arena;
    if (*control->claimed)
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

static bool claim_directory(struct writer *writer, bool may_use_fallback)
{
    struct session_control *control = writer->control;
    const struct run *run = &control->run;
    /* The user may have removed it, and another run may have taken its name. */
    if (*control->claimed && result_dir_is_lost(run, control->claimed)) {
        close_log(writer);
        *control->claimed = 0;
        control->reported = 0;
    }
    if (*control->claimed || result_dir_claim(run, run->result, control->claimed, &writer->error))
        return true;
    if (!may_use_fallback || !*run->fallback_result ||
        !result_dir_claim(run, run->fallback_result, control->claimed, NULL))
        return false;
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
        describe_file_system(writer, writer->control->claimed);
    return true;
}

/* A script may run for hours before it needs a result, and until then there is no file to probe
 * with. Slurm has just entered the working directory, so that is likely to answer now. */
static void prepare_script_probe(struct writer *writer)
{
    const struct session_control *control = writer->control;
    size_t length = strlen(control->directory);
    if (!control->run.is_script || *control->claimed || control->is_stalled ||
        strncmp(control->run.result, control->directory, length) != 0 ||
        control->run.result[length] != '/' || !system_is_fuse(control->directory))
        return;
    describe_file_system(writer, control->directory);
    fuse_probe_create(&writer->script_probe, control->directory);
}

/* Comes before each use of a file system, with end_io after it. False if that could get stuck. */
static bool begin_io(struct writer *writer, bool may_claim)
{
    bool is_first = writer->script_probe.page && may_claim &&
                    batch_script_main_program(&writer->session->arena);
    writer->control->is_stalled =
        !fuse_probe_ask(is_first ? &writer->script_probe : &writer->probe, PROBE_TIMEOUT);
    return !writer->control->is_stalled;
}

static void end_io(struct writer *writer)
{
    char path[PATH_MAX];
    if (!writer->needs_probe || !*writer->control->claimed)
        return;
    fuse_probe_free(&writer->script_probe);
    fuse_probe_reset(&writer->probe,
                     TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, writer->control->claimed));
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
                                      .directory = control->directory,
                                      .spec = control->spec,
                                      .environment = control->environment,
                                      .rank_count = run->rank_count,
                                      .origin = header->origin_epoch,
                                      .traced = header->plan.trace};
    if (run_may_span_nodes(run))
        describe_clock(&writer->info, TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, control->claimed));
}

/* When no task runs, the node's time ends with the last sign of life. */
static void describe_end(struct writer *writer)
{
    struct arena *arena = &writer->session->arena;
    uint64_t last = MAX(writer->control->last_seen, writer->control->last_arrival);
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
        if (atomic_exchange(&writer->control->has_had_writer, true))
            result_dir_remove_temporaries(&writer->control->run, writer->control->claimed);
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

    if (writer->log &&
        (kind == CHECKPOINT_LAST || checkpoints_size(writer->log) / 2 > writer->compacted_size))
        close_log(writer);
    bool is_fresh = !writer->log;
    if (is_fresh)
        writer->log = checkpoints_create(
            result_dir_node_file(&writer->control->run, writer->control->claimed, path),
            &session->arena, writer->control->run.is_script, &writer->error);
    if (is_fresh && kind == CHECKPOINT_TRACE)
        kind = CHECKPOINT_FULL;
    bool written = writer->log && checkpoints_write(writer->log, kind, &writer->info,
                                                    &writer->binaries, &writer->error);
    if (written && is_fresh)
        writer->compacted_size = MAX(checkpoints_size(writer->log), SMALLEST_TO_COMPACT / 2);
    if (!written || kind == CHECKPOINT_LAST)
        close_log(writer);
    else if (kind == CHECKPOINT_FULL)
        binaries_copy_to_result(&writer->binaries, session);
    return written;
}

/* Between 5/8 of the interval and all of it, so that the nodes drift apart. */
static uint64_t scatter(uint64_t interval)
{
    return interval - (uint64_t)((double)interval * drand48() * 3 / 8);
}

/* When to do next what is done every so many nanoseconds, within the bounds of a round. */
static uint64_t next_round(uint64_t now, uint64_t interval)
{
    return now + scatter(MIN(MAX(interval, SHORTEST_ROUND), LONGEST_ROUND));
}

static void release_binaries(struct writer *writer)
{
    struct binaries *binaries = &writer->binaries;
    binaries_open_new(binaries, &writer->session->arena);
    binaries_release(binaries, writer->session);
    if (!binaries_pin_job_files(binaries, writer->session))
        return;
    if (has_subject(writer) && claim_result(writer, true))
        binaries_copy_to_result(binaries, writer->session);
    binaries_drop(binaries, writer->session);
}

static void set_alarm(struct writer *writer, bool is_wanted)
{
    if (writer->has_alarm != is_wanted)
        alarm(is_wanted ? FINAL_WRITE_TIMEOUT_SECONDS : 0);
    writer->has_alarm = is_wanted;
}

/* Returns when no task is left. */
static void follow_tasks(struct writer *writer)
{
    struct node_session *session = writer->session;
    struct arena *arena = &session->arena;
    uint64_t due = scatter(FIRST_CHECKPOINT), trace_due = 0;
    bool is_urgent = false;
    for (uint32_t wakeups = writer->control->wakeups; session_has_running_tasks(session);) {
        uint64_t now = arena_now(arena);
        writer->control->last_seen = now;
        set_alarm(writer, false);
        proc_poll_update(arena);
        due = is_urgent ? now : due;
        bool wants_trace = writer->log && writer->info.traced && now >= trace_due;
        bool wants_claim =
            !*writer->control->claimed && !writer->control->run.is_script && has_subject(writer);
        bool may_claim =
            now >= due || wants_claim || binaries_pin_job_files(&writer->binaries, session);
        if (may_claim || wants_trace || binaries_have_new_modules(&writer->binaries, arena)) {
            if (!begin_io(writer, may_claim))
                continue;
            release_binaries(writer);
            if (now >= due) {
                due = now + scatter(MIN(MAX(now / INTERVALS_PER_RUN, SHORTEST_INTERVAL),
                                        LONGEST_INTERVAL));
                if (has_subject(writer) && claim_result(writer, true))
                    write_checkpoint(writer, CHECKPOINT_FULL);
            } else if (wants_trace && writer->log) {
                trace_due = next_round(now, now);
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
        uint64_t next = MIN(due, next_round(now, now / ROUNDS_PER_RUN));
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
    system_sleep(FIRST_CHECKPOINT);
    return !result_dir_is_lost(run, run->result);
}

/* Writes the final file, for `arrivals` tasks that have all left. */
static bool save(struct writer *writer, uint32_t arrivals, bool may_use_fallback)
{
    struct session_control *control = writer->control;
    if (!has_subject(writer) && !has_started_elsewhere(&control->run)) {
        control->is_stalled = !fuse_probe_ask(&writer->script_probe, PROBE_TIMEOUT);
        control->has_error = diagnose_missing_result(writer->session, &control->error);
        return true;
    }
    if (!claim_result(writer, may_use_fallback) || !write_checkpoint(writer, CHECKPOINT_LAST))
        return false;
    if (completion_report(&control->run, control->claimed, control->reported, arrivals))
        control->finish_is_due = true;
    control->reported = arrivals;
    return true;
}

static void strand(struct writer *writer)
{
    struct session_control *control = writer->control;
    control->error = writer->error;
    control->has_error = true;
    control->state = SESSION_UNFLUSHED;
}

/* Returns false if a task has come meanwhile, or may yet. */
static bool try_to_close(struct writer *writer)
{
    struct node_session *session = writer->session;
    struct session_control *control = writer->control;
    uint32_t arrivals = control->arrivals;
    if (session_has_running_tasks(session))
        return false;
    set_alarm(writer, true);
    bool is_saved = control->saved == arrivals;
    if (!is_saved) {
        if (!begin_io(writer, true))
            return false;
        is_saved = save(writer, arrivals, true);
        end_io(writer);
    }
    if (!session_lock(session)) {
        control->saved = is_saved ? arrivals : control->saved;
        return false;
    }
    bool is_over = control->arrivals == arrivals && !session_has_running_tasks(session) &&
                   (!is_saved || control->finish_is_due || !session_expects_tasks(session));
    if (is_over && is_saved)
        session_close(session);
    else if (is_over)
        strand(writer);
    else
        control->saved = is_saved ? arrivals : control->saved;
    session_unlock(session);
    return is_over;
}

static void prepare_process(const struct node_session *session, int writer_lock)
{
    prctl(PR_SET_NAME, "phpc-writer");
    system_close_fds_except(
        (int[]){session->directory, session->arena_fd, session->control_fd, writer_lock}, 4);
    /* It outlives the task that started it, and a kill of that task's process group. */
    setsid();
    signal(SIGCHLD, SIG_IGN);
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    signal(SIGALRM, SIG_IGN); /* which discards one that was meant for the job */
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    srand48((long)clock_read(CLOCK_REALTIME));
}

void writer_start(struct node_session *session, int writer_lock)
{
    if (fork() != 0)
        return;
    prepare_process(session, writer_lock);
    /* A door is shared through fork, and this one must be the writer's own. */
    session->directory = system_open(session->directory, ".", O_RDONLY | O_DIRECTORY, 0);
    session->control->writer_pid = getpid();
    struct writer writer = {.session = session, .control = session->control};
    prepare_script_probe(&writer);
    writer.has_skipped_orphans = !recover_in_background(session);
    for (;;) {
        follow_tasks(&writer);
        uint32_t wakeups = session->control->wakeups;
        if (try_to_close(&writer))
            _exit(EXIT_SUCCESS);
        if (!session_has_running_tasks(session) &&
            session->control->saved == session->control->arrivals)
            session_await_wakeup(session, wakeups, LONGEST_ROUND);
    }
}

bool writer_flush_orphan(struct node_session *session)
{
    struct writer writer = {.session = session, .control = session->control};
    mode_t own_mask = umask(session->control->umask);
    bool is_saved = save(&writer, session->control->arrivals, false);
    umask(own_mask);
    binaries_free(&writer.binaries);
    session->control->is_stalled = false;
    if (!is_saved)
        strand(&writer);
    return is_saved;
}

struct ring_position {
    struct arena_points *ring;
    uint64_t drained;
};

static void remember_rings(struct arena *arena, arena_offset offset, struct buffer *positions)
{
    enum { MAX_RINGS = 64 }; /* more would be a circle, in a damaged arena */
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
    if (!has_subject(&writer) ||
        !result_dir_claim(&control.run, control.run.fallback_result, control.claimed, NULL))
        return false;

    /* A checkpoint takes the trace out of its rings, but the run's own result still needs it. */
    AUTO_BUFFER positions = {0};
    struct arena_walk walk = arena_walk(&own.arena.header->streams);
    for (struct arena_stream *stream; (stream = arena_next(&own.arena, &walk, sizeof *stream));) {
        remember_rings(&own.arena, stream->trace, &positions);
        remember_rings(&own.arena, stream->events, &positions);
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
    text_format(copy, PATH_MAX, "%s", control.claimed);
    return is_written;
}
