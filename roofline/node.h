/* The roofs for a run that has just ended on this node. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

/* Adds them to the result, for the processors and threads that this node's file names.
 * `job_memory` is what the job may use here, in bytes, or 0. */
bool roofline_add_roofs(const char *directory, const char *node_file, uint64_t job_memory,
                        struct error *error);
