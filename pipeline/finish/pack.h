/* The snapshot: summary.txt and index.html in the result, and the archive DIR.zip beside it. */
#pragma once

#include "common/settings/settings.h"
#include "common/util/error.h"
#include "view/page/snapshot.h"

struct pack_options {
    bool sources;  /* false leaves no source text in the archive */
    bool binaries; /* adds those that were sampled */
};

/* The settings, and over them what the user chose for the archive that is there. */
struct pack_options pack_as_before(const struct database *db, const struct settings *settings);

/* `db` is that of a directory. An archive of another run, or with more nodes, is never replaced. */
bool pack(struct database *db, struct snapshot *snapshot, struct pack_options options,
          struct error *error);

/* Whether the snapshot is there, and was made with this manifest. */
bool is_packed(const struct database *db);

char *archive_path(const struct database *db);

/* "profile-hpc-app-7.0.zip (2.1 MB, 9 source files)" */
char *describe_archive(struct database *db);
