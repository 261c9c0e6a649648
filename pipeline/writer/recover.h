/* Stations that stay behind on a node when a run is killed, or its result cannot be written. */
#pragma once

#include "pipeline/session/session.h"

/* Writes out and removes this user's leftovers. With a `key`, only those of that run, which is
 * known to be over. Returns how many could not be written, and reports each on stderr. */
unsigned recover_sessions(const char *local_dir, const char *key);

/* Collects what lies beside a station, in a child that does not hold that station's pen. A run
 * whose file system had stalled could get this job stuck too, and is collected only if this
 * station's result has been claimed on the same one. Returns false if there was another such. */
bool recover_in_background(const struct node_session *session);

/* Whether the run with this key has found, on this node, that its file system does not answer. */
bool recover_is_stalled(const char *local_dir, const char *key);

/* Words that tell the user where a station's measurements are, and how to get them. */
char *recover_advice(const struct node_session *session, char *text, size_t size);
