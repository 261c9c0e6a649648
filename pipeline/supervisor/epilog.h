/* What srun does when a profiled step has ended. */
#pragma once

#include "pipeline/session/launcher.h"

/* Fetches what killed nodes left behind, if the allocation goes on, and then execs `finish`.
 * Returns only if it does not: false if the run has no result at all. */
bool epilog_run(const struct run *run, const struct settings *settings, unsigned node_count,
                bool is_allocated);
