/* What `finish` and `pack` take from the views. The caller frees what is returned. */
#pragma once

#include "common/database.h"

/* "128 ranks, 41.2 s. 38% in the loop at solve.c:212 in solve; 22% waiting in MPI_Allreduce."
 * One line without its end, safe for a terminal. */
char *view_headline(struct database *db, GError **error);

/* What `report` prints, 100 columns wide. It holds no source text. */
char *view_summary_text(struct database *db, GError **error);

/* index.html: the viewer with its answers inside, under 20 MB whatever the job. */
GBytes *view_page(struct database *db, bool with_sources, GError **error);
