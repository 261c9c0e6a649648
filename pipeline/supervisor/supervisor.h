/* The two halves of profiling a task: before its program starts, and from then on. */
#pragma once

#include "pipeline/session/injection.h"
#include "pipeline/session/session.h"

struct prepared_task {
    struct node_session session;
    arena_offset task;
    char variable[PATH_MAX + 16]; /* the value of ARENA_VARIABLE */
    struct injection injection;
};

/* Adds a task to its node's session. `program` is the path of command[0], as far as it is known. If
 * the task is not to be profiled, says why and returns false; otherwise the caller holds the
 * session lock. */
bool supervisor_prepare(struct prepared_task *prepared, const struct launch *launch,
                        const struct settings *settings, const char *program, char **command);

/* Waits for the program, a child of the caller, then for the node file if this is the node's last
 * task, and exits as the program did. All signals must be blocked, and the caller must have called
 * session_arrive. */
_Noreturn void supervisor_run(struct node_session *session, arena_offset task, pid_t program);
