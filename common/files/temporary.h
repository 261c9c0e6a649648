/* Files that appear whole or not at all, and the removal of what was left half done. */
#pragma once

#include "common/files/output.h"
#include "common/util/error.h"

/* A file under a temporary name. Starts as {0}, and is removed unless it was published. */
struct atomic_output {
    char *temporary;
    struct output output; /* its path is the final one */
};
void atomic_output_clear(struct atomic_output *replacement);
#define AUTO_ATOMIC_OUTPUT __attribute__((cleanup(atomic_output_clear))) struct atomic_output

bool atomic_output_create(struct atomic_output *replacement, const char *path,
                          const struct readers *readers, struct error *error);
/* Refuses if a mapped file has changed, as it may have gone into this one. */
bool atomic_output_publish(struct atomic_output *replacement, struct error *error);

/* Writes a file of the result in `directory`, for those who may read that. */
bool result_publish_file(const char *directory, const char *name, const void *data, size_t size,
                         struct error *error);

/* A new, empty folder with a temporary name. */
char *temporary_folder(const char *directory, struct error *error);

/* These remove what killed writers left, once it has not changed for a long while: everything with
 * a temporary name in a result, and the replacements of one file anywhere. */
void temporary_sweep(const char *directory);
void temporary_sweep_for(const char *path);
