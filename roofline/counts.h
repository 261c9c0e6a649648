/* What each loop did, from how often callgrind saw each instruction executed. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* The loops of roofline.json, for the binaries that `db` sampled, from callgrind's files in a
 * folder. */
json_t *counts_of_loops(const struct database *db, const char *folder, struct error *error);
