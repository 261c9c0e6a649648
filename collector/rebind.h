/* Redirects the calls that the loaded libraries make to a few functions, by rewriting their tables
 * of imports.
 *
 * Unlike a preloaded definition, this changes no symbol lookup. That matters for OpenMP: a plugin
 * may bring a runtime of its own, and must go on calling that one and no other. */
#pragma once

#include <stddef.h>

struct rebinding {
    const char *name;
    void *wrapper;
    void **real; /* gets the program's own definition, or NULL */
};

/* For the libraries that need one with `needed` in its name. No other thread may run yet. */
void rebind(const struct rebinding *rebindings, size_t count, const char *needed);
