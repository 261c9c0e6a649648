/* The epilog: whatever is not done yet of the database, the manifest, the snapshot and the export.
 *
 * Each file appears whole or not at all, and is a function of the node files, which are never
 * touched. So finishing can be repeated, killed at any point, or run twice at once, without locks.
 */
#pragma once

#include "common/database/database.h"
#include "common/settings/settings.h"
#include "common/util/error.h"

struct finish_options {
    /* A run has just ended, perhaps on a login node: large work goes elsewhere, or is left. */
    bool epilog;
    bool ended;         /* the run is known to be over; an epilog knows that too */
    int expected_nodes; /* waits a little for this many node files */
    const char *place;  /* for the setting `reduce`, or NULL */
    int worker_threads; /* 0 for all of a node's cores */
    bool quiet;         /* no closing lines */
};

/* Also true if the work was handed to a job, or left for the user; it says so then. */
bool finish_result(const char *directory, const struct finish_options *options,
                   struct error *error);

/* Whether a new reduction could add nothing: no node file has come or changed, or one is gone. */
bool database_is_current(const struct database *db);
