/* A database of a result as it is now, made in a private directory, so that the result itself stays
 * as it is: for a job that is still running, or a result that the user cannot write. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* Whether some rank has not ended, and a node file was written lately. */
bool seems_to_run(const char *directory, const GArray *inputs);

struct database *preview_open(const char *directory, const GArray *inputs, bool running,
                              struct error *error);
