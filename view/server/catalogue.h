/* A catalogue: the results beneath a directory. The directory's path must have no symbolic
 * links. */
#pragma once

#include "common/util/error.h"
#include "view/render/table.h"

bool catalogue_is_result(const char *path);

/* An answer with a table "rows" that lists the results. Links are not followed. */
struct answer *catalogue_answer(const char *directory);

/* Whether `path` is a result that lies inside the directory with all its files. */
bool catalogue_may_serve(const char *directory, const char *path, struct error *error);
