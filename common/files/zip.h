/* A zip archive, read in place. Safe on several threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/error.h"

struct zip_member {
    char *name;            /* relative, without "." and ".." */
    size_t header, offset; /* of its local header and of its data */
    size_t size;           /* unpacked */
    bool stored;           /* without compression */
};

/* The files of an archive, as struct zip_member. Refuses one with links, with names that lead out
 * of it, or that would unpack to an absurd size. `path` is for messages. */
GArray *zip_list(GBytes *archive, const char *path, struct error *error);

/* Unpacks one file, and checks its CRC. */
GBytes *zip_extract(GBytes *archive, const struct zip_member *member, const char *path,
                    struct error *error);
