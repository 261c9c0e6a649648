/* The one process on a node that writes to the result. The tasks' fate does not depend on it, so a
 * file system that hangs, a limit on file size or a damaged arena can stop only the profile. */
#pragma once

#include "pipeline/session/session.h"

/* Starts it as a child that inherits the pen. It lasts until the station closes. */
void writer_start(struct node_session *session, int writer_lock);

/* Writes the final file for a station whose tasks and writer are gone, or else leaves the station
 * stranded, with the reason in its roster. The caller holds the pen. */
bool writer_flush_orphan(struct node_session *session);

/* Writes this node's measurements into a result of their own in the home directory, and leaves the
 * station as it is. Touches neither the run's result nor its binaries, and needs no pen. Prints
 * nothing; `copy` gets the directory. */
bool writer_save_copy(const struct node_session *session, const char *reason, char copy[PATH_MAX]);
