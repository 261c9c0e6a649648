/* A row for each rank, or for each thread. */
#include <math.h>
#include <string.h>

#include "common/util/error.h"
#include "view/query/clocks.h"
#include "view/query/row_filter.h"
#include "view/views/registry.h"

struct rank_listing {
    const struct view_request *request;
    struct table *table;
    struct row_filter filter; /* only its limit applies, since the rows are in the order of ranks */
    struct stream_totals amounts;
    bool has_clocks, clocks_have_queued_time, has_mpi;
};

static GArray *start_listing(struct rank_listing *listing, struct view_request *request,
                             struct error *error)
{
    if (request->query.selection.to) {
        error_set(error, EINVAL, "this view is of the whole run, and takes no interval");
        return NULL;
    }
    *listing =
        (struct rank_listing){.request = request,
                              .table = answer_table(request->answer, "rows", NULL, TABLE_ROWS),
                              .filter = row_filter_new(&request->query),
                              .has_clocks = thread_times_are_known(request->db),
                              .clocks_have_queued_time = clocks_have_queued_time(request->db),
                              .has_mpi = view_has_mpi(request->profile)};
    listing->amounts = stream_totals_of(request->db, request->metric);
    return selection_streams(request->db, &request->query.selection, error);
}

static void total_column(const struct rank_listing *listing, const GArray *streams)
{
    const struct view_request *request = listing->request;
    double total = 0;
    for (guint i = 0; i < streams->len; i++)
        total += (double)listing->amounts.total[g_array_index(streams, uint32_t, i)];
    TABLE_COLUMNS(
        listing->table,
        SHARE_COLUMN("total", request->db->metrics[request->metric].metric.name,
                     metric_type(request->db, request->metric),
                     share_denominator(metric_value(request->db, request->metric, total))));
}

static void clock_columns(struct table *table)
{
    TABLE_COLUMNS(table, COLUMN("wall", "Wall", CELL_SECONDS), COLUMN("user", "User", CELL_SECONDS),
                  COLUMN("system", "System", CELL_SECONDS),
                  COLUMN("blocked", "Off CPU", CELL_SECONDS),
                  COLUMN("queued", "Queued", CELL_SECONDS));
}

static void clock_cells(const struct rank_listing *listing, struct clocks clocks)
{
    table_number(listing->table, listing->request->db->duration ? clocks.wall : NAN);
    table_number(listing->table, listing->has_clocks ? clocks.user : NAN);
    table_number(listing->table, listing->has_clocks ? clocks.system : NAN);
    table_number(listing->table, listing->has_clocks ? clocks.blocked : NAN);
    table_number(listing->table, listing->clocks_have_queued_time ? clocks.queued : NAN);
}

static void add_notes(const struct rank_listing *listing)
{
    const struct view_request *request = listing->request;
    row_filter_add_note(&listing->filter, request, listing->table);
    if (listing->clocks_have_queued_time && request->query.output_mode != OUTPUT_SCRIPT)
        table_remark(request->answer, listing->table,
                     "Queued is the part of the time off the CPU that was waiting for a core.");
}

/* A rank's wall, blocked and queued times are its first thread's. Its user and system times are
 * the sums over its threads. */
static void add_rank(const struct rank_listing *listing, const struct db_rank *rank,
                     const uint32_t *streams, size_t count)
{
    const struct view_request *request = listing->request;
    const struct database *db = request->db;

    struct clocks all = {0}, first = {0};
    double total = 0, in_mpi = 0, threads = 0;
    if (count)
        clocks_add(&first, &db->streams[streams[0]]);
    for (size_t i = 0; i < count; i++) {
        clocks_add(&all, &db->streams[streams[i]]);
        total += (double)listing->amounts.total[streams[i]];
        in_mpi += (double)stream_in_mpi(&listing->amounts, streams[i]);
        threads += threads_in(&db->streams[streams[i]]);
    }
    table_number(listing->table, rank->rank);
    table_text(listing->table, db->nodes[rank->node].name);
    table_number(listing->table, threads);
    table_number(listing->table, metric_value(db, request->metric, total));
    table_number(listing->table,
                 listing->has_mpi ? metric_value(db, request->metric, in_mpi) : NAN);
    clock_cells(listing,
                (struct clocks){first.wall, all.user, all.system, first.blocked, first.queued});
    table_number(listing->table, rank->peak_memory ? (double)rank->peak_memory : NAN);
    table_text(listing->table, rank->binding);
    table_text(listing->table, answer_keep(request->answer, db_rank_ending(rank)));
}

bool view_ranks(struct view_request *request, struct error *error)
{
    const struct database *db = request->db;
    struct rank_listing listing;
    g_autoptr(GArray) list = start_listing(&listing, request, error);
    if (!list)
        return false;
    TABLE_COLUMNS(listing.table, COLUMN("rank", "Rank", CELL_INTEGER),
                  COLUMN("node", "Node", CELL_TEXT), COLUMN("threads", "Threads", CELL_INTEGER));
    total_column(&listing, list);
    TABLE_COLUMNS(listing.table, COLUMN("mpi", "In MPI", metric_type(db, request->metric)));
    clock_columns(listing.table);
    TABLE_COLUMNS(listing.table, COLUMN("peak_memory", "Memory", CELL_BYTES),
                  COLUMN("binding", "CPUs", CELL_TEXT), COLUMN("ending", "Ending", CELL_TEXT));

    const uint32_t *streams = (uint32_t *)list->data;

    for (guint rank = 0, first = 0, end = 0; rank < db->rank_count; rank++, first = end) {
        while (end < list->len && db->streams[streams[end]].rank == rank)
            end++;
        if (first == end && !selection_has_all_streams(&request->query.selection))
            continue;
        if (row_filter_accept(&listing.filter, true))
            add_rank(&listing, &db->ranks[rank], first < end ? streams + first : NULL, end - first);
    }
    add_notes(&listing);
    return true;
}

bool view_threads(struct view_request *request, struct error *error)
{
    const struct database *db = request->db;
    struct rank_listing listing;
    g_autoptr(GArray) list = start_listing(&listing, request, error);
    if (!list)
        return false;
    struct table *table = listing.table;
    TABLE_COLUMNS(table, COLUMN("rank", "Rank", CELL_INTEGER),
                  COLUMN("thread", "Thread", CELL_INTEGER), COLUMN("name", "Name", CELL_TEXT),
                  COLUMN("program", NULL, CELL_TEXT), COLUMN("pid", "Process", CELL_INTEGER));
    total_column(&listing, list);
    clock_columns(table);
    for (guint i = 0; i < list->len; i++) {
        if (!row_filter_accept(&listing.filter, true))
            continue;
        uint32_t index = g_array_index(list, uint32_t, i);
        const struct db_stream *stream = &db->streams[index];
        struct clocks clocks = {0};
        clocks_add(&clocks, stream);
        /* A device's queue is neither on a CPU nor off one. */
        if (stream->kind == STREAM_GPU)
            clocks.user = clocks.system = clocks.blocked = clocks.queued = NAN;
        table_number(table, db->ranks[stream->rank].rank);
        table_number(table, stream->number);
        table_text(table, stream->name);
        table_text(table, stream->program);
        table_number(table, stream->pid ? (double)stream->pid : NAN);
        table_number(table,
                     metric_value(db, request->metric, (double)listing.amounts.total[index]));
        clock_cells(&listing, clocks);
    }
    add_notes(&listing);
    return true;
}
