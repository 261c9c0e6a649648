/* The snapshot: summary.txt and index.html in the result, and the archive DIR.zip beside it. */
#pragma once

#include "common/settings/settings.h"
#include "common/util/error.h"
#include "view/page/snapshot.h"

struct pack_options {
    bool sources;  /* false leaves no source text in the archive */
    bool binaries; /* adds those that were sampled */
};

/* The archive of the run of `db`. Fails with ENOENT if nothing is at its path, and with EEXIST if
 * something else is. */
struct result *pack_open_archive(const struct database *db, struct error *error);

/* The settings, overridden by what the user chose for the `earlier` archive, unless that is NULL.
 */
struct pack_options pack_choose_options(const struct result *earlier,
                                        const struct settings *settings);

/* `db` is that of a directory. An archive of another run, or with more nodes, is never replaced. */
bool pack_write(struct database *db, struct snapshot *snapshot, struct pack_options options,
                struct error *error);

/* "profile-hpc-app-7.0.zip (2.1 MB, 9 source files)" */
char *pack_describe_archive(struct database *db);
