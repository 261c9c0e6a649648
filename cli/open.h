/* How a reading command gets at a RESULT. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* Opens a result directory or an archive. A result that is unfinished, or has gained node files, is
 * finished first. One whose job still runs, or that is not the user's to write, is shown as it is
 * so far. Call it before starting threads. */
struct database *command_open_result(const char *path, struct error *error);
