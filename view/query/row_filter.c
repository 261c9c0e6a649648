#include "view/query/row_filter.h"

#include <string.h>

#include "view/render/number_format.h"

struct row_filter row_filter_new(const struct query *query)
{
    return (struct row_filter){.search = query->search,
                               .threshold = query->threshold,
                               .limit = query->limit ? (size_t)query->limit : SIZE_MAX};
}

bool row_filter_matches(const struct row_filter *filter, const char *text)
{
    return !filter->search || strcasestr(text, filter->search);
}

bool row_filter_matches_scope(const struct row_filter *filter, const struct database *db,
                              uint32_t scope)
{
    const struct db_scope *at = &db->scopes[scope];
    if (!filter->search || is_frame(at->scope.kind))
        return row_filter_matches(filter, at->scope.name);
    return at->scope.kind == SCOPE_LOOP &&
           (row_filter_matches(filter, basename(at->scope.file)) ||
            row_filter_matches(filter, db->scopes[at->function].scope.name));
}

bool row_filter_is_large(const struct row_filter *filter, double value, double total)
{
    /* Rounding must not drop a row that is exactly at the threshold. */
    return 100 * value * (1 + 1e-12) >= filter->threshold * total;
}

bool row_filter_accept(struct row_filter *filter, bool is_large)
{
    bool is_accepted = is_large && row_filter_has_room(filter);
    filter->accepted += is_accepted;
    filter->left_out += !is_accepted;
    return is_accepted;
}

void row_filter_add_note(const struct row_filter *filter, const struct view_request *request,
                         struct table *table)
{
    if (filter->left_out)
        table->note = answer_format(
            request->answer, "%s left out%s.", format_count(filter->left_out, "more row").text,
            request->query.output_mode == OUTPUT_VIEWER ? "" : "; see --threshold and --limit");
}

struct weighted_scope {
    uint64_t weight;
    uint32_t scope;
};

static int heavier_first(const void *a, const void *b)
{
    const struct weighted_scope *x = a, *y = b;
    if (x->weight != y->weight)
        return x->weight > y->weight ? -1 : 1;
    return x->scope < y->scope ? -1 : 1;
}

GArray *row_filter_scopes(const struct view_request *request, const struct metric_values *values,
                          unsigned kinds, bool by_inclusive, struct table *table)
{
    const struct database *db = request->db;
    struct row_filter filter = row_filter_new(&request->query);
    g_autoptr(GArray) large = g_array_new(FALSE, FALSE, sizeof(struct weighted_scope));
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        if (!(kinds >> request->profile->traits[scope].kind & 1))
            continue;
        struct cost cost = metric_values_of_scope(values, scope);
        if (!cost.inclusive || !row_filter_matches_scope(&filter, db, scope))
            continue;
        struct weighted_scope entry = {by_inclusive ? cost.inclusive : cost.exclusive, scope};
        if (row_filter_is_large(&filter, (double)entry.weight, (double)values->total))
            g_array_append_val(large, entry);
        else
            filter.left_out++;
    }
    g_array_sort(large, heavier_first);
    GArray *scopes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < large->len; i++)
        if (row_filter_accept(&filter, true))
            g_array_append_val(scopes, g_array_index(large, struct weighted_scope, i).scope);
    if (table)
        row_filter_add_note(&filter, request, table);
    return scopes;
}
