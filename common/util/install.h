/* Where the other parts of this installation are. They are found from the running executable, so
 * an installation can be moved, staged with DESTDIR, or stand beside other versions. */
#pragma once

#include <limits.h>

enum installed_part {
    INSTALLED_COMMAND,       /* profile-hpc */
    INSTALLED_LIBEXEC,       /* the directory of profile-hpc-tools */
    INSTALLED_LIBRARIES,     /* the directory of the collector */
    INSTALLED_PLUGIN,        /* the Slurm plugin */
    INSTALLED_CONFIGURATION, /* the directory of the site's file */
};

/* The path of the part, or of `name` inside it unless that is NULL. Returns `path`. */
char *installed_path(char path[PATH_MAX], enum installed_part part, const char *name);
