/* The one process on a node that writes to the result. No task depends on it, so a file system that
 * hangs, a limit on file size or a damaged arena can stop only the profile. */
#pragma once

#include "pipeline/session/session.h"

/* Forks the writer, which inherits the writer lock in `lock_fd` and runs until the session ends. */
void writer_start(struct node_session *session, int lock_fd);

/* Writes the final node file for a session whose tasks and writer are gone. On failure the session
 * becomes SESSION_UNFLUSHED, and control->error says why. The caller holds the writer lock. */
bool writer_flush_orphan(struct node_session *session);

/* Writes this node's measurements into a result of their own in the home directory, and leaves the
 * session as it is. Touches neither the run's result nor its binaries, and needs no writer lock.
 * Prints nothing; `copy` gets the directory. */
bool writer_save_copy(const struct node_session *session, const char *reason, char copy[PATH_MAX]);
