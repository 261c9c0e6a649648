/* The reduction: from the node files to database.phpc, structure.phpc and sources.phpc.
 *
 * Its steps are merge.h (pass 1), sampled.h and unify.h, aggregate.h (pass 2) and store.h. Every
 * worker of a group calls prof_reduce, and uses OpenMP's threads in it. The files do not depend on
 * the number of workers or threads. */
#pragma once

#include "common/settings/settings.h"
#include "common/util/error.h"
#include "prof/inputs.h"
#include "prof/workers.h"

struct reduction {
    const char *directory;
    const GArray *inputs;   /* from inputs_list, the same for all workers */
    const GPtrArray *given; /* structures that the user has made, or NULL */
    struct worker_group workers;
};

bool prof_reduce(const struct reduction *reduction, struct error *error);

/* The settings of a run: today's configuration files, and the run's SPEC over them. */
bool prof_load_settings(struct settings *settings, const char *spec, struct error *error);
