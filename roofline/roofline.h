/* The roofline: a timed run, the roofs, and a counting run where no hardware counter serves. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/error.h"

struct roofline_job {
    char **program;
    char **launcher;     /* the words that start its ranks, or NULL */
    const char *output;  /* the result's directory, or NULL */
    bool always_counts;  /* even where INSTRUCTIONS can be sampled */
    bool measures_roofs; /* even if the cache has them */
};

/* Runs the program, once or twice, and finishes the result. `status` is the timed run's. */
bool roofline_make(const struct roofline_job *job, int *status, struct error *error);
