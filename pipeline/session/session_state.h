/* A session's control block, and every change of its state. docs/internals.md has the diagram.
 *
 * The block is shared memory of the node's supervisors and its writer. Anyone may read it, but the
 * fields from `state` on are changed only by the functions below. These take no locks and do no
 * I/O. */
#pragma once

#include <sys/types.h>

#include "common/settings/settings.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "pipeline/session/run.h"

/* How long after a task has joined the session the next one is still expected. */
#define SESSION_LATE_TASK_TIMEOUT (30 * SECOND)

enum session_state {
    SESSION_OPEN,      /* tasks may join */
    SESSION_CLOSED,    /* its files have been removed */
    SESSION_UNFLUSHED, /* all tasks have left, but the node file could not be written */
};

/* Times are those of arena_now(). A change of layout needs a new CONTROL_MAGIC in session.c. */
struct session_control {
    /* Set by the task that creates the session. */
    uint64_t magic;
    struct run run;
    bool allow_copies, measure_only;
    bool is_in_slurm_job;
    mode_t umask;
    char working_dir[PATH_MAX];
    char spec[2 * SETTING_TEXT_SIZE];
    char environment[2048];

    /* Set by the writer, once it has examined the result's file system. */
    dev_t result_device;
    bool stderr_shares_server; /* stderr is a file on the same FUSE or network file system */
    bool fallback_shares_fuse; /* run.fallback_result is on the same FUSE file system */

    _Atomic uint32_t wakeups; /* the futex of session_wake_writer */

    _Atomic enum session_state state;
    _Atomic uint32_t arrivals; /* tasks whose supervisor has started, whether or not it has ended */
    _Atomic uint32_t flushed;  /* `arrivals`, when the final node file was last written */
    uint32_t reported;         /* ended tasks, as the completion markers tell other nodes */
    _Atomic uint64_t last_join; /* when a task was last added */
    _Atomic uint64_t last_seen; /* when the writer last saw a task running */
    _Atomic pid_t writer_pid;
    _Atomic bool has_written; /* some writer has begun a node file */
    _Atomic bool is_stalled;  /* the result's file system has stopped answering */
    _Atomic bool finish_is_due, wants_roofs, has_error, has_reported_stop;
    struct error error;        /* for the user, if has_error was set */
    char result_dir[PATH_MAX]; /* "" until the writer has claimed one */
};

/* Tasks. */

void session_state_task_joined(struct session_control *control, uint64_t now);
void session_state_task_arrived(struct session_control *control);
void session_state_tasks_seen(struct session_control *control, uint64_t now);
void session_state_request_roofs(struct session_control *control);
/* Whether the node has tasks that have not arrived yet, and SESSION_LATE_TASK_TIMEOUT has not
 * passed. */
bool session_state_expects_tasks(const struct session_control *control, uint64_t now);

/* The writer and the result. */

void session_state_writer_started(struct session_control *control, pid_t writer);
/* Call before a writer's first write. Returns whether an earlier writer may have left files. */
bool session_state_begin_writing(struct session_control *control);
void session_state_result_claimed(struct session_control *control, const char *directory);
/* The directory is gone or is another run's, and so are the completion markers in it. */
void session_state_result_lost(struct session_control *control);
void session_state_set_stalled(struct session_control *control, bool is_stalled);

/* The end. `arrivals` is the count that the writer read before it wrote the final node file. */

/* The other nodes have been told. `is_run_over` if this node was last, and must run `finish`. */
void session_state_end_reported(struct session_control *control, uint32_t arrivals,
                                bool is_run_over);
/* There was nothing to profile. `reason` is for the user, or NULL if none is needed. */
void session_state_no_result(struct session_control *control, const struct error *reason);
/* Whether the session can leave SESSION_OPEN, given that no task runs: no task has arrived since,
 * and either the write failed or no further task is expected. */
bool session_state_may_end(const struct session_control *control, uint32_t arrivals,
                           bool is_written, uint64_t now);
/* The final file is written but the session stays open. This lets the waiting supervisor exit. */
void session_state_flushed(struct session_control *control, uint32_t arrivals);
/* Whether that file covers every task that has arrived. */
bool session_state_is_flushed(const struct session_control *control);
/* To SESSION_UNFLUSHED. */
void session_state_flush_failed(struct session_control *control, const struct error *error);
/* To SESSION_CLOSED. */
void session_state_closed(struct session_control *control);

/* Duties that one supervisor must carry out. Each function returns true to a single caller. */

bool session_state_take_finish(struct session_control *control);
bool session_state_take_roofs(struct session_control *control);
bool session_state_take_error(struct session_control *control); /* to print control->error */
bool session_state_take_stop_report(struct session_control *control);
