/* The files of a result, whether it is a directory or an archive. Safe on several threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/atomic_file.h"
#include "common/util/error.h"
#include "common/util/readers.h"

struct result;

/* Also takes the path of a file at the top of a result directory, such as its manifest. */
struct result *result_open(const char *path, struct error *error);
void result_close(struct result *result);
typedef struct result Result;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_close)

/* Of the directory or the archive, without a slash at its end. */
const char *result_path(const struct result *result);
bool result_is_archive(const struct result *result);
bool result_has(const struct result *result, const char *name);

/* One file, by its name in layout.h. It is mapped, so only what is touched is read. */
GBytes *result_read(struct result *result, const char *name, struct error *error);

/* The names, sorted, of the files in one of its folders, with the folder's name before them.
 * Hidden files are left out. The array owns the names. */
GPtrArray *result_list(const struct result *result, const char *folder);

/* Who may read a new file of the result in `directory`, or its archive: those who can enter the
 * directory, and read what it already holds of binaries and sources. */
struct readers result_readers(const char *directory);
/* Closes the files of a result to all but `readers`, and its directory too, unless the user or the
 * program has put other files there. */
void result_restrict(const char *directory, const struct readers *readers);
/* For what is made of a result and put elsewhere. The directories above the result count too. */
void result_limit_readers(const struct result *result, struct readers *readers);
/* For a temporary copy, whose own path says nothing of them. */
void result_set_readers(struct result *result, const struct readers *readers);

/* Writes a file of the result in `directory`, for those who may read that. Refuses if a mapped file
 * has changed, as it may have gone into this one. */
bool result_publish_file(const char *directory, const char *name, const void *data, size_t size,
                         struct error *error);
/* Makes a private directory inside the result, `folder->temporary`, which goes when it is cleared.
 */
bool result_make_scratch(const char *directory, struct atomic_file *folder, struct error *error);
/* Removes the stale temporaries of the result and of its archive. */
void result_sweep(const char *directory);

/* Map any regular file, on the terms of mapping.h. A log may grow meanwhile. */
GBytes *file_map(const char *path, struct error *error);
GBytes *file_map_log(const char *path, struct error *error);
