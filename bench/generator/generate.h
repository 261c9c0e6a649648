/* Writes the measurements of an invented run, as supervisors would have left them. The same
 * arguments give the same bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/error.h"

struct invented_run {
    int nodes, ranks, threads; /* ranks on each node, and threads in each rank */
    int contexts;              /* about this many in the unified tree, given samples enough */
    int samples;               /* of each thread */
    int metrics;               /* 1 to 3; the third is missing on every other node */
    int counted;               /* with mpi, io and MEMLEAK: each rank's peers, files and leaks */
    int seed;
    char *shape; /* of the tree: NULL, "deep" or "wide" */
    gboolean trace;
    gboolean cyclic; /* deal the ranks out to the nodes one by one */
};

#define SMALL_RUN                                                                                  \
    {                                                                                              \
        .nodes = 4, .ranks = 4, .threads = 4, .contexts = 5000, .samples = 840, .metrics = 1       \
    }

/* `directory` must not exist. */
bool generate(const struct invented_run *run, const char *directory, struct error *error);
