/* Copies the sampled source files into sources.phpc. */
#pragma once

#include "common/settings/settings.h"
#include "common/util/error.h"
#include "prof/unify.h"

/* Only a regular file that has the name and the look of source, and is not too large, is copied.
 * A copy that the result has already is kept, since it is closer to what was run. Nothing is copied
 * into another user's result. Warnings go to the merged tree. `start_epoch` is when the run began.
 * `readers` comes as those of the result, and is limited to those of the files that are copied. */
bool sources_copy(const char *directory, const struct unified_cct *unified,
                  struct merged_cct *merged, const struct settings *settings, uint64_t start_epoch,
                  struct readers *readers, struct error *error);
