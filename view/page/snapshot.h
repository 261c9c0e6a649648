/* What `finish` and `pack` take from the views. The caller frees what is returned. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* Caches what the functions below have in common. `db` must outlive it. */
struct snapshot *snapshot_new(struct database *db);
void snapshot_free(struct snapshot *snapshot);
typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* "128 ranks, 41.2 s. 38% in the loop at solve.c:212 in solve; 22% waiting in MPI_Allreduce."
 * One line without its end, safe for a terminal. */
char *snapshot_headline(struct snapshot *snapshot, struct error *error);

/* What `report` prints, 100 columns wide. It holds no source text. */
char *snapshot_summary(struct snapshot *snapshot, struct error *error);

/* index.html: the viewer with its answers inside, under 20 MB whatever the job. */
GBytes *snapshot_page(struct snapshot *snapshot, bool with_sources, struct error *error);
