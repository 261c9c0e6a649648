#include "view/query/count_filter.h"

/* Among many files or pairs of ranks, none may reach a terminal's default threshold. Or very many
 * may, each in another amount. So that default is bounded at both ends. */
enum { MIN_TERMINAL_ROWS = 10, MAX_TERMINAL_ROWS = 25 };
/* The viewer sorts by any amount. After this many rows it still gets those that are large in one.
 */
enum { VIEWER_ROWS = 200 };

struct count_filter count_filter_new(const struct view_request *request, struct table *table)
{
    struct count_filter filter = {request, table, row_filter_new(&request->query), {0}};
    if (request->has_default_threshold)
        filter.rows.limit = MAX_TERMINAL_ROWS;
    return filter;
}

bool count_filter_accept(struct count_filter *filter, const char *name, const double *amounts)
{
    const struct view_request *request = filter->request;
    struct row_filter *rows = &filter->rows;
    if (name && !row_filter_matches(rows, name))
        return false;
    if (request->has_default_threshold)
        rows->threshold = rows->accepted < MIN_TERMINAL_ROWS ? 0 : request->query.threshold;
    else if (request->query.output_mode == OUTPUT_VIEWER && rows->accepted >= VIEWER_ROWS)
        rows->threshold = MAX(rows->threshold, 100.0 / VIEWER_ROWS);
    bool is_large = false;
    for (int i = 0; i < COUNTER_AMOUNTS && !is_large; i++)
        is_large = amounts[i] && row_filter_is_large(rows, amounts[i], filter->totals[i]);
    return row_filter_accept(rows, is_large);
}

struct count_filter count_filter_for_calls(const struct view_request *request, struct table *table,
                                           const GArray *calls)
{
    struct count_filter filter = count_filter_new(request, table);
    for (guint i = 0; i < calls->len; i++)
        counted_add(filter.totals, g_array_index(calls, struct counted_call, i).amounts);
    return filter;
}

bool count_filter_accept_call(struct count_filter *filter, const struct counted_call *call,
                              const double *amounts)
{
    const struct view_request *request = filter->request;
    return count_filter_accept(filter, request->query.search ? counted_phrase(request, call) : NULL,
                               amounts);
}

void count_filter_finish(const struct count_filter *filter, const char *remark)
{
    struct table *table = filter->table;
    row_filter_add_note(&filter->rows, filter->request, table);
    if (remark)
        table_remark(filter->request->answer, table, remark);
}
