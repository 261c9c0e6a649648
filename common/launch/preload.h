/* LD_PRELOAD. The plugin links this too. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* A list of `ours` and then of what `inherited` holds, less the libraries of any other run of
 * profile-hpc. Either may be NULL. To be freed; NULL without memory. */
char *preload_list(const char *ours, const char *inherited);

/* The loader has no way to quote a space, a colon or a dollar sign. Replaces such a directory by a
 * link to it in the user's cache, where it lasts and nobody else can put one; or returns false. */
bool preload_make_plain(char directory[PATH_MAX]);
