/* A station is what one run has on one node: an arena, and a roster that only the supervisors and
 * the writer map, out of the program's reach. Both lie in a private directory named after the run.
 *
 * A launch whose tasks each call `run` several times has a numbered station for each time.
 *
 * Three locks order it all, and the kernel releases each when its holder dies:
 *   the door, on the directory, is held to join or to close a station;
 *   presence, on the roster, is shared by the supervisors whose programs still run;
 *   the pen, on the arena, is held by the one writer. */
#pragma once

#include <sys/types.h>

#include "common/format/arena.h"
#include "common/util/error.h"
#include "pipeline/session/launcher.h"

#define SESSION_LOCK_TIMEOUT (10 * SECOND) /* how long a task waits for the door */

enum session_state {
    SESSION_OPEN,
    SESSION_CLOSED,    /* and removed */
    SESSION_UNFLUSHED, /* all tasks have left, but the node file could not be written */
};

struct session_control {
    uint64_t magic;
    struct run run;
    bool allow_copies, measure_only;
    bool is_in_slurm_job;
    mode_t umask;

    _Atomic enum session_state state;
    _Atomic uint32_t arrivals;     /* supervisors that have been present */
    _Atomic uint32_t saved;        /* `arrivals`, when all of them had left and been written */
    _Atomic uint32_t wakeups;      /* a futex, rung when the writer has work that cannot wait */
    _Atomic uint64_t last_arrival; /* in the arena's time */
    _Atomic uint64_t last_seen;    /* when a task was last known to run */
    _Atomic bool finish_is_due; /* every rank of the run has ended; whoever clears this finishes */
    _Atomic bool wants_roofs;   /* whoever clears this measures them */
    _Atomic bool has_error;     /* whoever clears this tells the user */
    _Atomic bool has_had_writer;
    _Atomic bool has_reported_stop;
    struct error error;

    _Atomic pid_t writer_pid;
    _Atomic bool is_stalled;   /* the result's file system has stopped answering */
    dev_t result_device;       /* this and the next two are known once the writer has looked */
    bool stderr_shares_server; /* the user's messages go to the result's FUSE or network file system
                                */
    bool fallback_shares_fuse; /* the spare result would be on the result's FUSE file system */

    uint32_t reported;      /* how many tasks the other nodes know to have ended */
    char claimed[PATH_MAX]; /* the result directory, once the writer has it */
    char directory[PATH_MAX];
    char spec[2 * SETTING_TEXT_SIZE];
    char environment[2048];
};

struct session_task {
    struct arena_task task;
    arena_offset program; /* a string: the path of what was started, if that is known */
};

struct node_session {
    char path[PATH_MAX];        /* of the directory */
    char stderr_path[PATH_MAX]; /* where the messages of this supervisor end up, if known */
    unsigned number;
    int directory, arena_fd, control_fd;
    struct arena arena;
    struct session_control *control;
};

/* Joins the run's station on this node, which the first task creates, and adds a task to it.
 * Returns the task, with the door held; or 0. */
arena_offset session_join(struct node_session *session, const struct launch *launch,
                          const struct settings *settings, const char *program, char **command,
                          struct error *error);

/* Opens a station by its arena's path. */
bool session_open(struct node_session *session, const char *arena_path);
void session_free(struct node_session *session);
char *session_arena_path(const struct node_session *session, char path[PATH_MAX]);
bool session_has_rank(struct node_session *session, uint32_t rank);

/* Calls `visit` with the arena's path for each of this user's stations under `local_dir`. */
void session_for_each(const char *local_dir, void (*visit)(const char *, void *), void *data);
/* For a station that did not open: removes it if it is damaged, or old and of another version. */
void session_remove_if_abandoned(const char *arena_path);

/* False after SESSION_LOCK_TIMEOUT, since whoever holds it may be stopped. */
bool session_lock(const struct node_session *session);
void session_unlock(const struct node_session *session);
/* Removes the files. The caller holds the door. */
void session_close(struct node_session *session);

void session_arrive(struct node_session *session);
void session_leave(struct node_session *session);
/* Whether any supervisor but the caller is present. */
bool session_has_running_tasks(const struct node_session *session);
/* Whether tasks are yet to come, and the last one came so lately that they are waited for. */
bool session_expects_tasks(const struct node_session *session);

/* A file that holds the pen until it is closed in every process that has it; or -1. */
int session_lock_writer(const struct node_session *session, bool wait);

void session_wake_writer(struct node_session *session);
/* Returns when the bell no longer reads `heard`, or after `limit` nanoseconds. */
void session_await_wakeup(struct node_session *session, uint32_t wakeups, uint64_t limit);
