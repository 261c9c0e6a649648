/* An export or an import: a file or a directory that the user has named, and that other code fills
 * by its path. It appears whole or not at all, and replaces nothing but an empty directory. */
#pragma once

#include <glib.h>

#include "common/util/atomic_file.h"

/* Starts as {0}. Write to `file.temporary`, which is removed unless it is published. */
typedef struct atomic_path {
    struct atomic_file file;
    struct readers readers;
} AtomicPath;

/* Refuses a `path` that exists, unless it is an empty directory and a directory is wanted. */
bool atomic_path_begin(struct atomic_path *target, const char *path, bool is_directory,
                       const struct readers *readers, struct error *error);
/* Refuses if a mapped file has changed, as it may have gone into this one. */
bool atomic_path_publish(struct atomic_path *target, struct error *error);
void atomic_path_clear(struct atomic_path *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AtomicPath, atomic_path_clear)
