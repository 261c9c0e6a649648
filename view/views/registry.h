/* The views. To add one, write its function in this folder, declare it here, and give it a row
 * in registry.c. Its tables then appear in `report`. If its row names a tab, it also gets a page in
 * the server and the snapshot. */
#pragma once

#include "common/util/error.h"
#include "view/query/query.h"

typedef bool view_function(struct view_request *request, struct error *error);

view_function view_summary, view_top_down, view_bottom_up, view_flat, view_loops, view_ranks,
    view_threads, view_mpi, view_counted_mpi, view_io, view_memory, view_roofline, view_source,
    view_spread, view_timeline, view_about;

bool view_has_timeline(const struct profile *profile);
bool view_has_loops(const struct profile *profile);
bool view_has_roofline(const struct profile *profile);
bool view_has_mpi(const struct profile *profile);
bool view_has_io(const struct profile *profile);
bool view_has_memory(const struct profile *profile);

/* Fills the table with the loops view of these metrics, or with the summary's brief one. */
struct metric_columns;
void loops_add_table(const struct view_request *request, const struct metric_columns *metrics,
                     bool brief, struct table *table);
