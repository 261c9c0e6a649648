#include "view/query/row_filter.h"

#include <string.h>

#include "view/query/columns.h"

/* Among many files or pairs of ranks none is large, and many can be in one amount or another. */
enum { MIN_TERMINAL_ROWS = 10, MAX_TERMINAL_ROWS = 25, VIEWER_ROWS = 200 };

static bool has_room(const struct sieve *sieve, const uint64_t *amounts)
{
    const struct query *query = &sieve->request->query;
    size_t rows = table_row_count(sieve->table);
    double limit = query->limit, threshold = query->threshold;
    if (sieve->request->has_default_threshold) {
        limit = MAX_TERMINAL_ROWS;
        threshold = rows < MIN_TERMINAL_ROWS ? 0 : threshold;
    } else if (query->audience == FOR_VIEWER && rows >= VIEWER_ROWS) {
        /* The page sorts by any amount, so it needs the rows that are large in any. */
        threshold = MAX(threshold, 100.0 / VIEWER_ROWS);
    }
    for (int i = 0; i < COUNTER_AMOUNTS && (double)rows + 1 <= limit; i++)
        if (amounts[i] && 100 * (double)amounts[i] >= threshold * (double)sieve->totals[i])
            return true;
    return false;
}

bool sieve_passes(struct sieve *sieve, const char *name, const uint64_t *amounts)
{
    const char *search = sieve->request->query.search;
    if (search && name && !strcasestr(name, search))
        return false;
    bool passes = has_room(sieve, amounts);
    sieve->left_out += !passes;
    return passes;
}

struct sieve sieve_for_calls(const struct request *request, struct table *table,
                             const GArray *calls)
{
    struct sieve sieve = {.request = request, .table = table};
    for (guint i = 0; i < calls->len; i++)
        add_amounts(sieve.totals, g_array_index(calls, struct counted_call, i).amounts);
    return sieve;
}

bool site_passes(struct sieve *sieve, const struct counted_call *call, const uint64_t *amounts)
{
    const struct request *request = sieve->request;
    return sieve_passes(sieve, request->query.search ? counted_phrase(request, call) : NULL,
                        amounts);
}

void sieve_finish(const struct sieve *sieve, const char *remark)
{
    struct table *table = sieve->table;
    note_left_out(sieve->request, table, sieve->left_out);
    if (remark)
        table_remark(sieve->request->answer, table, remark);
}
