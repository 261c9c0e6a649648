/* Orphaned sessions: those that stay behind on a node when a run is killed, or when its result
 * cannot be written. */
#pragma once

#include "pipeline/session/session.h"

/* Writes out and removes this user's orphans. With a `key`, only those of that run, which is known
 * to be over. Returns how many could not be written, and reports each on stderr. */
unsigned recover_sessions(const char *local_dir, const char *key);

/* Recovers the other sessions in this session's local-dir, in a child process. An orphan whose file
 * system had stalled could hang this job too, so it is skipped unless this session has claimed its
 * result on the same one. Returns false if any was skipped. */
bool recover_in_background(const struct node_session *session);

/* Whether the run with this key has found, on this node, that its file system does not answer. */
bool recover_is_stalled(const char *local_dir, const char *key);

/* Writes a sentence that tells the user where a session's measurements are, and how to get them. */
char *recover_advice(const struct node_session *session, char *text, size_t size);
