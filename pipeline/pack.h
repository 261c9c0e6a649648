/* The snapshot: summary.txt and index.html in the result, and the archive DIR.zip beside it. */
#pragma once

#include "common/database.h"

struct pack_options {
    bool sources;  /* false leaves no source text in the archive */
    bool binaries; /* adds those that were sampled */
};

/* `db` is that of a directory. An archive of another run is never replaced. */
bool pack(struct database *db, struct pack_options options, GError **error);

/* Whether the snapshot is there, and no older than the manifest. */
bool is_packed(const struct database *db);

char *archive_path(const struct database *db);

/* "profile-hpc-app-7.0.zip (2.1 MB, 9 source files)" */
char *describe_archive(struct database *db);
