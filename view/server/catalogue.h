/* The results beneath a directory, whose path must be free of links. */
#pragma once

#include <stdint.h>

#include "common/util/error.h"
#include "view/render/table.h"

bool catalogue_is_result(const char *path);

/* A table "rows" of them. Links are not followed. */
struct answer *catalogue_answer(const char *directory);

/* Whether `path` is a result that lies inside the directory with all its files. */
bool catalogue_may_serve(const char *directory, const char *path, struct error *error);

/* An archive on its way into the directory. It gets its name only once it is whole and opens as a
 * result, and never takes another file's place. It may take half of the free space there, so
 * that jobs can still write. `upload_start` fails for a name or a size that will not do. */
struct upload;
struct upload *upload_start(const char *directory, const char *name, uint64_t size,
                            struct error *error);
void upload_add(struct upload *upload, const void *data, size_t size);
bool upload_finish(struct upload *upload, struct error *error);
void upload_free(struct upload *upload);
