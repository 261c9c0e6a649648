#include "view/query/row_filter.h"

#include <string.h>

#include "view/query/columns.h"

/* Among many files or pairs of ranks none is large, and many can be in one amount or another. */
enum { MIN_TERMINAL_ROWS = 10, MAX_TERMINAL_ROWS = 25, VIEWER_ROWS = 200 };

static bool has_room(const struct count_filter *filter, const uint64_t *amounts)
{
    const struct query *query = &filter->request->query;
    size_t rows = table_row_count(filter->table);
    double limit = query->limit, threshold = query->threshold;
    if (filter->request->has_default_threshold) {
        limit = MAX_TERMINAL_ROWS;
        threshold = rows < MIN_TERMINAL_ROWS ? 0 : threshold;
    } else if (query->output_mode == OUTPUT_VIEWER && rows >= VIEWER_ROWS) {
        /* The page sorts by any amount, so it needs the rows that are large in any. */
        threshold = MAX(threshold, 100.0 / VIEWER_ROWS);
    }
    for (int i = 0; i < COUNTER_AMOUNTS && (double)rows + 1 <= limit; i++)
        if (amounts[i] && 100 * (double)amounts[i] >= threshold * (double)filter->totals[i])
            return true;
    return false;
}

bool count_filter_accept(struct count_filter *filter, const char *name, const uint64_t *amounts)
{
    const char *search = filter->request->query.search;
    if (search && name && !strcasestr(name, search))
        return false;
    bool passes = has_room(filter, amounts);
    filter->left_out += !passes;
    return passes;
}

struct count_filter count_filter_for_calls(const struct view_request *request, struct table *table,
                                           const GArray *calls)
{
    struct count_filter filter = {.request = request, .table = table};
    for (guint i = 0; i < calls->len; i++)
        counted_add(filter.totals, g_array_index(calls, struct counted_call, i).amounts);
    return filter;
}

bool count_filter_accept_call(struct count_filter *filter, const struct counted_call *call,
                              const uint64_t *amounts)
{
    const struct view_request *request = filter->request;
    return count_filter_accept(filter, request->query.search ? counted_phrase(request, call) : NULL,
                               amounts);
}

void count_filter_finish(const struct count_filter *filter, const char *remark)
{
    struct table *table = filter->table;
    note_left_out(filter->request, table, filter->left_out);
    if (remark)
        table_remark(filter->request->answer, table, remark);
}
