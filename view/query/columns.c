#include "view/query/columns.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/util/error.h"
#include "view/render/number_format.h"

const char *scope_location(const struct request *request, uint32_t scope)
{
    const struct db_scope *at = &request->db->scopes[scope];
    if (!*at->scope.file)
        return basename(request->db->modules[at->module].path);
    if (!at->scope.line)
        return basename(at->scope.file);
    return answer_format(request->answer, "%s:%u", basename(at->scope.file), at->scope.line);
}

const char *scope_name(const struct request *request, uint32_t scope)
{
    const struct scope *at = &request->db->scopes[scope].scope;
    if (at->kind == SCOPE_LINE)
        return scope_location(request, scope);
    if (at->kind != SCOPE_LOOP)
        return at->name;
    if (!*at->file || !at->line)
        return at->address ? answer_format(request->answer, "loop at 0x%" PRIx64, at->address)
                           : "loop";
    return answer_format(request->answer, "loop at %s:%u", basename(at->file), at->line);
}

static const char *label_of(const struct request *request, uint32_t scope, const char *name)
{
    if (!is_frame(request->db->scopes[scope].scope.kind))
        return name;
    /* One call has several symbols: PMPI_Send, for Fortran MPI_SEND, and ompi_mpi_finalize. */
    bool is_mpi =
        g_str_has_prefix(name + (*name == 'P'), "MPI_") || strcmp(name, "ompi_mpi_finalize") == 0;
    char *shorter = is_mpi ? mpi_call_name(name) : shortened_name(name);
    return shorter ? answer_keep(request->answer, shorter) : name;
}

const char *scope_label(const struct request *request, uint32_t scope)
{
    return label_of(request, scope, scope_name(request, scope));
}

const char *scope_phrase(const struct request *request, uint32_t scope)
{
    const struct db_scope *at = &request->db->scopes[scope];
    if (at->scope.kind != SCOPE_LOOP)
        return scope_label(request, scope);
    if (!at->scope.line)
        return answer_format(request->answer, "a loop in %s", scope_label(request, at->function));
    return answer_format(request->answer, "the %s in %s", scope_name(request, scope),
                         scope_label(request, at->function));
}

const char *named_caller(const struct request *request, uint32_t scope, uint32_t context)
{
    const struct database *db = request->db;
    if (!is_unnamed(db, scope))
        return "";
    for (uint32_t at = context; at != ROOT_CONTEXT; at = db->parent[at])
        if (kind_at(db, at) == SCOPE_FUNCTION && !is_unnamed(db, db->scope_of[at]) &&
            scope_at(db, at)->module && !in_library(request->profile, at) &&
            !is_runtime(request->profile->activity[at]) &&
            strcmp(scope_at(db, at)->scope.name, "_start") != 0)
            return answer_format(request->answer, " under %s",
                                 scope_label(request, db->scope_of[at]));
    return "";
}

bool scope_matches(const struct database *db, uint32_t scope, const char *search)
{
    const struct db_scope *at = &db->scopes[scope];
    if (is_frame(at->scope.kind))
        return strcasestr(at->scope.name, search) != NULL;
    return at->scope.kind == SCOPE_LOOP &&
           (strcasestr(basename(at->scope.file), search) ||
            strcasestr(db->scopes[at->function].scope.name, search));
}

void place_columns(struct table *table, const char *title)
{
    TABLE_COLUMNS(table, COLUMN("kind", NULL, CELL_TEXT), COLUMN("name", NULL, CELL_TEXT),
                  COLUMN("function", NULL, CELL_TEXT), COLUMN("file", NULL, CELL_TEXT),
                  COLUMN("line", NULL, CELL_INTEGER), COLUMN("module", NULL, CELL_TEXT),
                  INTERNAL_COLUMN("label", title, CELL_TEXT));
}

void place_cells(struct table *table, const struct request *request, uint32_t scope)
{
    static const char *const kinds[] = {
        [SCOPE_ROOT] = "root",     [SCOPE_ENTRY] = "entry", [SCOPE_FUNCTION] = "function",
        [SCOPE_INLINE] = "inline", [SCOPE_LOOP] = "loop",   [SCOPE_LINE] = "line"};
    const struct db_scope *at = &request->db->scopes[scope];
    const char *name = scope_name(request, scope), *label = label_of(request, scope, name);
    enum audience audience = request->query.audience;
    bool repeats_name = audience == FOR_VIEWER && is_frame(at->scope.kind);
    table_text(table, kinds[at->scope.kind]);
    table_text(table, name);
    table_text(table, repeats_name ? "" : request->db->scopes[at->function].scope.name);
    table_text(table, at->scope.file);
    table_number(table, at->scope.line ? (double)at->scope.line : NAN);
    table_text(table, request->db->modules[at->module].path);
    if (audience == FOR_TERMINAL && at->scope.kind == SCOPE_INLINE)
        label = answer_format(request->answer, "%s [inlined]", label);
    table_text(table, audience == FOR_VIEWER && label == name ? "" : label);
}

static bool is_shown_unasked(const struct request *request, uint32_t metric)
{
    if (request->query.audience == FOR_TERMINAL)
        return !counted_metric_of(&request->db->metrics[metric].metric);
    return request->query.audience == FOR_SCRIPT || is_leading_metric(request->db, metric);
}

bool metrics_get(struct metrics *metrics, const struct request *request, struct error *error)
{
    const struct query *query = &request->query;
    metrics->from_time_line = query->selection.to > 0;
    if (metrics->from_time_line && request->metric)
        return error_set(error, ENODATA, "the time line holds only the first event, %s",
                         request->db->metrics[0].metric.name);
    g_autofree uint32_t *shown = g_new(uint32_t, request->db->metric_count);
    size_t count = 0;
    shown[count++] = request->metric;
    for (uint32_t i = 1;
         !query->metric && !metrics->from_time_line && i < request->db->metric_count; i++)
        if (is_shown_unasked(request, i))
            shown[count++] = i;
    size_t held = MIN(count, HELD_METRICS);
    metrics->amounts = amounts_get_each(request->profile, shown, held, &query->selection, error);
    if (!metrics->amounts || held == count)
        return metrics->amounts;
    metrics->further = amounts_get_unsummed(request->profile, shown + held, count - held,
                                            &query->selection, error);
    return metrics->further;
}

void metrics_clear(struct metrics *metrics)
{
    g_clear_pointer(&metrics->amounts, g_ptr_array_unref);
    g_clear_pointer(&metrics->further, g_ptr_array_unref);
}

static guint further_count(const struct metrics *metrics)
{
    return metrics->further ? metrics->further->len : 0;
}

static const struct amounts *shown_at(const struct metrics *metrics, size_t index)
{
    return index < metrics->amounts->len ? metrics_at(metrics, index)
                                         : metrics->further->pdata[index - metrics->amounts->len];
}

static double shown_value(const struct request *request, const struct metrics *metrics,
                          size_t index, uint64_t amount)
{
    return metrics->from_time_line
               ? seconds_of((double)amount)
               : metric_value(request->db, shown_at(metrics, index)->metric, (double)amount);
}

void cost_columns(struct table *table, const struct request *request, const struct metrics *metrics)
{
    static const char *const names[] = {"inclusive", "exclusive"};
    static const char *const titles[] = {"Inclusive", "Exclusive"};
    static const char *const short_titles[] = {"incl.", "excl."};
    for (guint i = 0; i < metrics->amounts->len + further_count(metrics); i++) {
        const struct amounts *amounts = shown_at(metrics, i);
        const char *event = request->db->metrics[amounts->metric].metric.name;
        for (int side = 0; side < 2; side++) {
            struct column column = {
                .name =
                    i ? answer_format(request->answer, "%s_%s", event, names[side]) : names[side],
                .title = request->db->metric_count == 1 || metrics->from_time_line
                             ? titles[side]
                             : answer_format(request->answer, "%s %s", event, short_titles[side]),
                .type = metrics->from_time_line ? CELL_SECONDS
                                                : metric_type(request->db, amounts->metric),
                .whole = whole_of(shown_value(request, metrics, i, amounts->total))};
            table_columns(table, &column, 1);
        }
    }
}

void cost_cells(struct table *table, const struct request *request, const struct metrics *metrics,
                size_t index, struct cost cost)
{
    table_number(table, shown_value(request, metrics, index, cost.inclusive));
    table_number(table, shown_value(request, metrics, index, cost.exclusive));
    if (index + 1 == metrics->amounts->len)
        g_array_set_size(table->cells, table->cells->len + 2 * further_count(metrics));
}

void scope_cost_cells(struct table *table, const struct request *request,
                      const struct metrics *metrics, uint32_t scope)
{
    for (guint i = 0; i < metrics->amounts->len; i++)
        cost_cells(table, request, metrics, i, metrics_at(metrics, i)->of_scope[scope]);
}

void fill_further_costs(struct table *table, const struct request *request,
                        const struct metrics *metrics, row_cost *cost_of, const void *data)
{
    size_t first_column = table_find_column(table, "inclusive"), held = metrics->amounts->len;
    for (size_t i = held; i < held + further_count(metrics) && table_row_count(table); i++) {
        const struct amounts *unsummed = shown_at(metrics, i);
        g_autoptr(Amounts) amounts =
            amounts_new(request->profile, unsummed->metric, unsummed->self);
        for (size_t row = 0; row < table_row_count(table); row++) {
            struct cost cost = cost_of(amounts, row, data);
            union cell *cells = &g_array_index(table->cells, union cell,
                                               row * table->columns->len + first_column + 2 * i);
            cells[0].number = shown_value(request, metrics, i, cost.inclusive);
            cells[1].number = shown_value(request, metrics, i, cost.exclusive);
        }
    }
}

struct amounts *further_shares(const struct request *request, const struct metrics *metrics)
{
    const uint64_t whole = UINT64_C(1) << 32;
    uint64_t *shares = g_new0(uint64_t, request->db->context_count);
    for (guint i = 0; i < further_count(metrics); i++) {
        const struct amounts *amounts = metrics->further->pdata[i];
        double scale = (double)whole / whole_of((double)amounts->total);
        for (uint32_t context = 0; context < request->db->context_count; context++)
            if (amounts->self[context]) {
                uint64_t share =
                    1 + (uint64_t)MIN((double)amounts->self[context] * scale, (double)whole);
                shares[context] = MAX(shares[context], share);
            }
    }
    struct amounts *amounts = amounts_from_self(request->profile, 0, shares);
    amounts->total = whole;
    return amounts;
}

uint32_t heaviest_instance(const struct profile *profile, const struct amounts *amounts,
                           uint32_t scope)
{
    uint32_t best = ROOT_CONTEXT;
    for (const uint32_t *at = group_begin(profile->instances, scope);
         at < group_end(profile->instances, scope); at++)
        if (!best || amounts->of_context[*at].exclusive > amounts->of_context[best].exclusive)
            best = *at;
    return best;
}

struct weighed_scope {
    uint64_t weight;
    uint32_t scope;
};

static int heavier_first(const void *a, const void *b)
{
    const struct weighed_scope *x = a, *y = b;
    if (x->weight != y->weight)
        return x->weight > y->weight ? -1 : 1;
    return x->scope < y->scope ? -1 : 1;
}

GArray *heaviest_scopes(const struct request *request, const struct amounts *amounts,
                        unsigned kinds, bool by_inclusive, struct table *table)
{
    const struct database *db = request->db;
    const struct query *query = &request->query;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct weighed_scope));
    size_t count = 0;
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        struct cost cost = amounts->of_scope[scope];
        if (!cost.inclusive || !(kinds >> db->scopes[scope].scope.kind & 1) ||
            (query->search && !scope_matches(db, scope, query->search)))
            continue;
        count++;
        struct weighed_scope entry = {by_inclusive ? cost.inclusive : cost.exclusive, scope};
        if ((double)entry.weight >= floor(query->threshold / 100 * (double)amounts->total))
            g_array_append_val(found, entry);
    }
    g_array_sort(found, heavier_first);
    GArray *scopes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < found->len && i + 1 <= query->limit; i++)
        g_array_append_val(scopes, g_array_index(found, struct weighed_scope, i).scope);
    if (table)
        note_left_out(request, table, count - scopes->len);
    return scopes;
}

int sorts_by_inclusive(const struct query *query, bool by_default, struct error *error)
{
    static const char *const orders[] = {"exclusive", "inclusive", NULL};
    return query->sort ? choose_word(query->sort, orders, "order", error) : by_default;
}

void note_left_out(const struct request *request, struct table *table, size_t count)
{
    if (count)
        table->note = answer_format(
            request->answer, "%s left out%s.", count_of(count, "more row").text,
            request->query.audience == FOR_VIEWER ? "" : "; see --threshold and --limit");
}
