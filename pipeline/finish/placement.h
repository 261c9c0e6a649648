/* Chooses where a reduction runs: in this process, in a new step, in a dependent job, or not now.
 */
#pragma once

#include "common/util/error.h"
#include "pipeline/finish/finish.h"

enum placement_outcome {
    PLACEMENT_FAILED,
    PLACEMENT_DONE,
    PLACEMENT_DEFERRED, /* and the user has been told */
};

enum placement_outcome placement_reduce(const char *directory, const GArray *inputs,
                                        const struct finish_options *options, struct error *error);

/* Whether a command that only reads a result may reduce it first. Large work on a login node is
 * refused. */
bool placement_allows_reading(const char *directory, const GArray *inputs, struct error *error);
