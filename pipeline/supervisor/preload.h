/* LD_PRELOAD. The plugin links this too. */
#pragma once

/* A list of `ours` and then of what `inherited` holds, less the libraries of any other run of
 * profile-hpc. Either may be NULL. To be freed; NULL without memory. */
char *preload_list(const char *ours, const char *inherited);
