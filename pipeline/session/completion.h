/* Finds out which node ends last, so that exactly one runs `finish`. Under the plugin srun's epilog
 * does that. Without it the nodes have only the result directory in common, so they keep
 * completion markers there. */
#pragma once

#include "pipeline/session/run.h"

/* Whether the run uses markers: it has several ranks and no epilog. */
bool completion_is_needed(const struct run *run);

/* Makes the directory for the markers in `result`, unless it exists. Sets errno on failure. */
bool completion_create(const char *result);

/* Adds this node's markers. Fails with ENOENT if their directory is gone, and with EEXIST if
 * `node_file` exists or the run's ranks are already taken. */
bool completion_register(const struct run *run, const char *result, const char *node_file);

/* Reports that `ended` tasks on this node have ended and been written, after an earlier report of
 * `reported`. In a run without an epilog, returns true on one node, once all ranks have ended. */
bool completion_report(const struct run *run, const char *result, uint32_t reported,
                       uint32_t ended);
