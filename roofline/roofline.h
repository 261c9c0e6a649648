/* A profile with each hot loop placed under this node's roofs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct roofline_options {
    const char *output;  /* the result's directory, or NULL */
    bool always_counts;  /* even where INSTRUCTIONS can be sampled */
    bool measures_roofs; /* even if the cache has them */
};

/* Runs the program, once or twice, and finishes the result. `status` is the timed run's. */
bool roofline_make(char **program, const struct roofline_options *options, int *status,
                   GError **error);
