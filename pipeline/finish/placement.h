/* Chooses where a reduction runs: on the spot, in a new step, in a dependent job, or not now. */
#pragma once

#include "common/util/error.h"
#include "pipeline/finish/finish.h"

enum placed {
    PLACED_FAILED,
    PLACED_DONE,
    PLACED_LATER, /* and the user has been told */
};

enum placed reduce_somewhere(const char *directory, const GArray *inputs,
                             const struct finish_options *options, struct error *error);

/* Whether a command that only reads a result may reduce it first. Large work on a login node is
 * refused. */
bool place_allows_reading(const char *directory, const GArray *inputs, struct error *error);
