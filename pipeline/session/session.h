/* A session is what one run has on one node: two files in a private directory under local-dir. The
 * arena holds the measurements, and the program maps it. The control block (session_state.h) is
 * mapped only by the supervisors and the writer, so the program cannot damage it.
 *
 * If the tasks of one launch each call `run` several times, each time has its own numbered session.
 * docs/supervisor.md describes the processes, the states and the locks. */
#pragma once

#include "common/format/arena.h"
#include "common/util/error.h"
#include "pipeline/session/launcher.h"
#include "pipeline/session/session_state.h"

#define SESSION_LOCK_TIMEOUT (10 * SECOND)

/* What a task's record in the arena really is. The collector knows only its first member. */
struct session_task {
    struct arena_task task;
    arena_offset program; /* a string: the path of what was started, if that is known */
};

/* One process's handle on a session. */
struct node_session {
    char path[PATH_MAX];        /* of the directory */
    char stderr_path[PATH_MAX]; /* the file that this supervisor's messages end up in, if known */
    unsigned number;
    int directory_fd, arena_fd, control_fd;
    struct arena arena;
    struct session_control *control;
};

/* Joins the run's session on this node, which the first task creates, and adds a task to it.
 * Returns the task, with the session lock held; or 0. */
arena_offset session_join(struct node_session *session, const struct launch *launch,
                          const struct settings *settings, const char *program, char **command,
                          struct error *error);

/* Opens an existing session by its arena's path. */
bool session_open(struct node_session *session, const char *arena_path);
/* Releases the handle, and leaves the session as it is. */
void session_free(struct node_session *session);
/* Ends the session for everyone, and removes its files. The caller holds the session lock. */
void session_close(struct node_session *session);

char *session_arena_path(const struct node_session *session, char path[PATH_MAX]);
bool session_has_rank(struct node_session *session, uint32_t rank);

/* Calls `visit` with the arena's path for each of this user's sessions under `local_dir`. */
void session_for_each(const char *local_dir, void (*visit)(const char *, void *), void *data);
/* For a session that did not open: removes it if it is damaged, or old and of another version. */
void session_remove_if_abandoned(const char *arena_path);

/* The rest is in session_locks.c. The kernel releases each lock when its holder dies. */

/* The session lock is held to join or to close a session. Returns false after
 * SESSION_LOCK_TIMEOUT, since the process that holds it may be stopped. */
bool session_lock(const struct node_session *session);
void session_unlock(const struct node_session *session);

/* Each supervisor shares the liveness lock from session_arrive until its program has ended. */
void session_arrive(struct node_session *session);
void session_leave(struct node_session *session);
/* Whether a process other than the caller holds the liveness lock. */
bool session_has_running_tasks(const struct node_session *session);

/* Takes the writer lock, which makes the caller the only one that writes the node file. Returns a
 * descriptor that holds the lock until every process that inherits it has closed it; or -1. */
int session_lock_writer(const struct node_session *session, bool wait);

/* Tells the writer to write at once. */
void session_wake_writer(struct node_session *session);
/* Returns when control->wakeups differs from `wakeups`, or after `timeout` nanoseconds. */
void session_await_wakeup(struct node_session *session, uint32_t wakeups, uint64_t timeout);
