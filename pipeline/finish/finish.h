/* Finishing: makes what is missing of the database, the manifest, the snapshot and the export.
 *
 * Each file appears whole or not at all, and is a function of the node files, which are never
 * touched. So finishing can be repeated, killed at any point, or run twice at once, without locks.
 */
#pragma once

#include "common/settings/settings.h"
#include "common/util/error.h"
#include "pipeline/finish/status.h"

struct finish_options {
    /* A run has just ended, perhaps on a login node: large work goes elsewhere, or is left. */
    bool epilog;
    bool ended;         /* the run is known to be over; `epilog` implies this */
    int expected_nodes; /* waits a little for this many node files */
    const char *place;  /* for the setting `reduce`, or NULL */
    int worker_threads; /* 0 for all of a node's cores */
    bool quiet;         /* no closing lines */
};

/* Also true if the work was handed to a job, or left for the user; it says so then. */
bool finish_result(const char *directory, const struct finish_options *options,
                   struct error *error);
/* The same for a result that is open. `status` then holds the new database, if there is one. */
bool finish_open_result(struct finish_status *status, const struct finish_options *options,
                        struct error *error);
