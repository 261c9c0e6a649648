/* The results beneath a directory, whose path must be free of links. */
#pragma once

#include "common/util/error.h"
#include "view/render/table.h"

bool catalogue_is_result(const char *path);

/* A table "rows" of them. Links are not followed. */
struct answer *catalogue_answer(const char *directory);

/* Whether `path` is a result that lies inside the directory with all its files. */
bool catalogue_may_serve(const char *directory, const char *path, struct error *error);
