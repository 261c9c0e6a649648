/* Time in MPI, by call and call site. */
#include <math.h>
#include <string.h>

#include "view/query/calls.h"
#include "view/query/clocks.h"
#include "view/query/counted.h"
#include "view/query/row_filter.h"
#include "view/views/registry.h"

bool view_has_mpi(const struct profile *profile)
{
    return memchr(profile->activity, ACTIVITY_MPI, profile->db->context_count) != NULL;
}

static void add_site(struct table *table, const struct view_request *request,
                     const struct sampled_call *site, double seconds)
{
    table_text(table, site->call);
    /* Samples do not count calls or bytes. */
    for (int i = 0; i < 3; i++)
        table_number(table, NAN);
    table_number(table, seconds);
    struct counted_call call = {.site = request->db->parent[site->context],
                                .context = site->context};
    counted_site_cells(table, request, &call, false);
}

static void add_sites(struct table *table, const struct view_request *request,
                      const struct metric_values *values, double scale)
{
    struct row_filter filter = row_filter_new(&request->query);
    g_autoptr(GArray) sites = sampled_calls(request, values, ACTIVITY_MPI, true);

    for (guint i = 0; i < sites->len; i++) {
        const struct sampled_call *site = &g_array_index(sites, struct sampled_call, i);
        if (row_filter_matches(&filter, sampled_call_phrase(request, site)) &&
            row_filter_accept(
                &filter, row_filter_is_large(&filter, (double)site->amount, (double)values->total)))
            add_site(table, request, site, (double)site->amount * scale);
    }
    row_filter_add_note(&filter, request, table);
    if (!sites->len)
        table->note = "No sample fell inside MPI.";
}

bool view_mpi(struct view_request *request, struct error *error)
{
    struct database *db = request->db;
    const struct selection *selection = &request->query.selection;
    if (counted_has_family(db, ADAPTER_MPI) && !selection->to)
        return view_counted_mpi(request, error);
    int metric =
        selection->to || (request->query.metric && metric_type(db, request->metric) == CELL_SECONDS)
            ? (int)request->metric
            : clocks_time_metric(db);
    g_autoptr(MetricValues) values =
        metric_read(request->profile, MAX(metric, 0), selection, error);
    const uint64_t *inclusive = values ? database_inclusive(db, values->metric, error) : NULL;
    if (!inclusive)
        return false;
    double scale = selection->to ? seconds_of(1)
                                 : seconds_per_count(db, values->metric, inclusive[ROOT_CONTEXT]);
    struct table *table = answer_table(request->answer, "rows", NULL, TABLE_ROWS);
    TABLE_COLUMNS(table, COLUMN("call", "Call", CELL_TEXT), COLUMN("calls", "Calls", CELL_COUNT),
                  COLUMN("bytes_sent", "Sent", CELL_BYTES),
                  COLUMN("bytes_received", "Received", CELL_BYTES),
                  SHARE_COLUMN("seconds", "Time", CELL_SECONDS,
                               share_denominator((double)values->total * scale)));
    counted_site_columns(table, false);
    if (metric < 0)
        table->note = "No event of this run measures time or cycles.";
    else
        add_sites(table, request, values, scale);
    return true;
}
