/* The user's program, run to be timed and run again to be counted. */
#pragma once

#include <stdint.h>

#include "common/util/error.h"
#include "roofline/roofline.h"

/* Measures the program and the roofs into a result, without finishing it. Sets the program's status
 * as a shell shows it. */
bool runs_time(const struct roofline_job *job, const char *result, bool samples_instructions,
               int *status, struct error *error);

/* Runs it under callgrind, which writes into `folder`, with its output discarded. Each process has
 * a last cache of so many bytes. The error says why nothing was counted, and what to do. */
bool runs_count(const struct roofline_job *job, const char *folder, uint64_t last_cache,
                struct error *error);

/* Replaces a rank of the counting run by callgrind. Returns only on failure. */
void runs_exec_callgrind(const char *folder, uint64_t last_cache, char **program);
