/* manifest.json: what a run was, how it ended and what is missing, for people and scripts. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* Writes the manifest of a result that has its database, and returns that database, opened.
 * `running` says that the node files may still grow. */
struct database *manifest_write(const char *directory, bool running, struct error *error);

/* The text of the file. The caller frees it. */
char *manifest_dump(const json_t *manifest);

/* Whether its manifest was made from this database, after the run had ended. */
bool manifest_is_current(const struct database *db);
