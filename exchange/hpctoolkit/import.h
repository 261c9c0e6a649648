/* Reads HPCToolkit's databases. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/error.h"

/* Writes a version 4 database into the empty `directory` as the node files and sources of a result
 * that has yet to be finished. `database` is untrusted, and nothing outside it is read. */
bool import_hpctoolkit(const char *database, const char *directory, bool with_sources,
                       struct error *error);
