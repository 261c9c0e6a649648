/* Time in MPI, by call and call site. */
#include <math.h>
#include <string.h>

#include "view/query/calls.h"
#include "view/query/clocks.h"
#include "view/query/columns.h"
#include "view/query/counted.h"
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
    const struct query *query = &request->query;
    g_autoptr(GArray) sites = sampled_calls(request, values, ACTIVITY_MPI, true);
    size_t left_out = 0;
    for (guint i = 0; i < sites->len; i++) {
        const struct sampled_call *site = &g_array_index(sites, struct sampled_call, i);
        if (query->search && !strcasestr(site->call, query->search))
            continue;
        if ((double)table_row_count(table) + 1 <= query->limit &&
            100 * (double)site->amount >= query->threshold * (double)values->total)
            add_site(table, request, site, (double)site->amount * scale);
        else
            left_out++;
    }
    note_left_out(request, table, left_out);
    if (!sites->len)
        table->note = "No sample fell inside MPI.";
}

bool view_mpi(struct view_request *request, struct error *error)
{
    struct database *db = request->db;
    const struct selection *selection = &request->query.selection;
    if (counted_has_family(db, ADAPTER_MPI) && !selection->to)
        return view_counted_mpi(request, error);
    int metric = request->query.metric && metric_type(db, request->metric) == CELL_SECONDS
                     ? (int)request->metric
                     : clocks_time_metric(db);
    g_autoptr(MetricValues) values =
        metric_values_get(request->profile, MAX(metric, 0), selection, error);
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
    if (metric < 0 && !selection->to)
        table->note = "No event of this run measures time or cycles.";
    else
        add_sites(table, request, values, scale);
    return true;
}
