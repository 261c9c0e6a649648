/* The user's program, run to be timed and run again to be counted. */
#pragma once

#include <stdint.h>

#include "common/util/error.h"
#include "roofline/roofline.h"

/* Measures the program and the roofs into a result, without finishing it. Sets the program's status
 * as a shell shows it. */
bool run_timed(const struct roofline_job *job, const char *result, bool samples_instructions,
               int *status, struct error *error);

/* Runs it under callgrind, which writes into `folder`, with its output discarded. Each process has
 * a last cache of so many bytes. The error says why nothing was counted, and what to do. */
bool run_counted(const struct roofline_job *job, const char *folder, uint64_t last_cache,
                 struct error *error);

/* What each rank of that run becomes. Returns only if it cannot. */
void exec_callgrind(const char *folder, uint64_t last_cache, char **program);
