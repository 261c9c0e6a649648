/* The result directory, which the nodes of a run find and share without talking to each other.
 * Nothing here relies on locks, or on one node seeing at once what another has made. */
#pragma once

#include "common/util/error.h"
#include "pipeline/session/run.h"

/* Creates or joins the directory for `wanted`: the first of it and its numbered variants that no
 * other run has, that has not ended, and that has room for this node. If the user has named a
 * directory that holds other files, the result goes inside it. */
bool result_dir_claim(const struct run *run, const char *wanted, char claimed[PATH_MAX],
                      struct error *error);

/* The absolute path that `run -o OUT` would claim now for a new run, with `default_name` in place
 * of the name that `run` makes up. `out` may be NULL. Creates nothing. Patterns such as %j have
 * been expanded, so double each % in `path` before passing it to `run -o`. */
bool result_dir_predict(const char *out, const char *default_name, char path[PATH_MAX],
                        struct error *error);

/* Finds the directory that the run's nodes have claimed. */
bool result_dir_find(const struct run *run, char found[PATH_MAX]);

/* Whether a claimed directory has been removed, or now belongs to another run. False if it merely
 * cannot be read. */
bool result_dir_is_lost(const struct run *run, const char *directory);

char *result_dir_node_file(const struct run *run, const char *directory, char path[PATH_MAX]);

/* Removes the temporary files that this node's earlier writers left when they died. */
void result_dir_remove_temporaries(const struct run *run, const char *directory);
