/* A database of a result as it is now, made in a private directory, so that the result itself stays
 * as it is: for a job that is still running, or a result that the user cannot write. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* With `running`, the node files are copied first, since they may still grow. */
struct database *preview_open(const char *directory, const GArray *inputs, bool running,
                              struct error *error);
