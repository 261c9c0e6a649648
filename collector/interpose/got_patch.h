/* Redirects references that the loader has already resolved, by rewriting tables of imports. */
#pragma once

#include <stddef.h>

struct got_patch {
    const char *name;
    void *from, *to; /* ignored if `from` is NULL */
};

/* In every loaded object, makes the references to `name` that lead to `from` lead to `to`. */
void got_patch_all(const struct got_patch *patches, size_t count);

/* The same for the objects that need a library with `needed` in its name, and there also for calls
 * that the loader has yet to resolve. No other thread may run yet.
 *
 * Unlike a preloaded definition, this changes no symbol lookup. That matters for OpenMP: a plugin
 * may bring a runtime of its own, and must go on calling that one and no other. */
void got_patch_users_of(const char *needed, const struct got_patch *patches, size_t count);
