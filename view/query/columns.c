#include "view/query/columns.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/util/error.h"
#include "view/render/number_format.h"

const char *scope_location(const struct view_request *request, uint32_t scope)
{
    const struct db_scope *at = &request->db->scopes[scope];
    if (!*at->scope.file)
        return basename(request->db->modules[at->module].path);
    if (!at->scope.line)
        return basename(at->scope.file);
    return answer_format(request->answer, "%s:%u", basename(at->scope.file), at->scope.line);
}

const char *scope_name(const struct view_request *request, uint32_t scope)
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

static const char *label_of(const struct view_request *request, uint32_t scope, const char *name)
{
    if (!is_frame(request->db->scopes[scope].scope.kind))
        return name;
    /* One call has several symbols: PMPI_Send, for Fortran MPI_SEND, and ompi_mpi_finalize. */
    bool is_mpi =
        g_str_has_prefix(name + (*name == 'P'), "MPI_") || strcmp(name, "ompi_mpi_finalize") == 0;
    char *shorter = is_mpi ? mpi_call_name(name) : format_short_name(name);
    return shorter ? answer_keep(request->answer, shorter) : name;
}

const char *scope_label(const struct view_request *request, uint32_t scope)
{
    return label_of(request, scope, scope_name(request, scope));
}

const char *scope_phrase(const struct view_request *request, uint32_t scope)
{
    const struct db_scope *at = &request->db->scopes[scope];
    if (at->scope.kind != SCOPE_LOOP)
        return scope_label(request, scope);
    if (!at->scope.line)
        return answer_format(request->answer, "a loop in %s", scope_label(request, at->function));
    return answer_format(request->answer, "the %s in %s", scope_name(request, scope),
                         scope_label(request, at->function));
}

const char *scope_caller_phrase(const struct view_request *request, uint32_t scope,
                                uint32_t context)
{
    const struct database *db = request->db;
    if (!scope_is_stripped(db, scope))
        return "";
    for (uint32_t at = context; at != ROOT_CONTEXT; at = db->parent[at])
        if (kind_at(db, at) == SCOPE_FUNCTION && !scope_is_stripped(db, db->scope_of[at]) &&
            scope_at(db, at)->module && !in_library(request->profile, at) &&
            !activity_is_runtime(request->profile->activity[at]) &&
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

void scope_columns_add(struct table *table, const char *title)
{
    TABLE_COLUMNS(table, COLUMN("kind", NULL, CELL_TEXT), COLUMN("name", NULL, CELL_TEXT),
                  COLUMN("function", NULL, CELL_TEXT), COLUMN("file", NULL, CELL_TEXT),
                  COLUMN("line", NULL, CELL_INTEGER), COLUMN("module", NULL, CELL_TEXT),
                  INTERNAL_COLUMN("label", title, CELL_TEXT));
}

void scope_columns_add_cells(struct table *table, const struct view_request *request,
                             uint32_t scope)
{
    static const char *const kinds[] = {
        [SCOPE_ROOT] = "root",     [SCOPE_ENTRY] = "entry", [SCOPE_FUNCTION] = "function",
        [SCOPE_INLINE] = "inline", [SCOPE_LOOP] = "loop",   [SCOPE_LINE] = "line"};
    const struct db_scope *at = &request->db->scopes[scope];
    const char *name = scope_name(request, scope), *label = label_of(request, scope, name);
    enum output_mode output_mode = request->query.output_mode;
    bool repeats_name = output_mode == OUTPUT_VIEWER && is_frame(at->scope.kind);
    table_text(table, kinds[at->scope.kind]);
    table_text(table, name);
    table_text(table, repeats_name ? "" : request->db->scopes[at->function].scope.name);
    table_text(table, at->scope.file);
    table_number(table, at->scope.line ? (double)at->scope.line : NAN);
    table_text(table, request->db->modules[at->module].path);
    if (output_mode == OUTPUT_TERMINAL && at->scope.kind == SCOPE_INLINE)
        label = answer_format(request->answer, "%s [inlined]", label);
    table_text(table, output_mode == OUTPUT_VIEWER && label == name ? "" : label);
}

static bool is_shown_unasked(const struct view_request *request, uint32_t metric)
{
    if (request->query.output_mode == OUTPUT_TERMINAL)
        return !counted_metric_of(&request->db->metrics[metric].metric);
    return request->query.output_mode == OUTPUT_SCRIPT || metric_is_primary(request->db, metric);
}

bool metric_columns_init(struct metric_columns *metrics, const struct view_request *request,
                         struct error *error)
{
    const struct query *query = &request->query;
    metrics->from_timeline = query->selection.to > 0;
    if (metrics->from_timeline && request->metric)
        return error_set(error, ENODATA, "the time line holds only the first event, %s",
                         request->db->metrics[0].metric.name);
    g_autofree uint32_t *shown = g_new(uint32_t, request->db->metric_count);
    size_t count = 0;
    shown[count++] = request->metric;
    for (uint32_t i = 1; !query->metric && !metrics->from_timeline && i < request->db->metric_count;
         i++)
        if (is_shown_unasked(request, i))
            shown[count++] = i;
    size_t held = MIN(count, HELD_METRICS);
    metrics->values =
        metric_values_get_each(request->profile, shown, held, &query->selection, error);
    if (!metrics->values || held == count)
        return metrics->values;
    metrics->further = amounts_get_unsummed(request->profile, shown + held, count - held,
                                            &query->selection, error);
    return metrics->further;
}

void metric_columns_clear(struct metric_columns *metrics)
{
    g_clear_pointer(&metrics->values, g_ptr_array_unref);
    g_clear_pointer(&metrics->further, g_ptr_array_unref);
}

static guint further_count(const struct metric_columns *metrics)
{
    return metrics->further ? metrics->further->len : 0;
}

static const struct metric_values *shown_at(const struct metric_columns *metrics, size_t index)
{
    return index < metrics->values->len ? metric_columns_at(metrics, index)
                                        : metrics->further->pdata[index - metrics->values->len];
}

static double shown_value(const struct view_request *request, const struct metric_columns *metrics,
                          size_t index, uint64_t amount)
{
    return metrics->from_timeline
               ? seconds_of((double)amount)
               : metric_value(request->db, shown_at(metrics, index)->metric, (double)amount);
}

void metric_columns_add(struct table *table, const struct view_request *request,
                        const struct metric_columns *metrics)
{
    static const char *const names[] = {"inclusive", "exclusive"};
    static const char *const titles[] = {"Inclusive", "Exclusive"};
    static const char *const short_titles[] = {"incl.", "excl."};
    for (guint i = 0; i < metrics->values->len + further_count(metrics); i++) {
        const struct metric_values *values = shown_at(metrics, i);
        const char *event = request->db->metrics[values->metric].metric.name;
        for (int side = 0; side < 2; side++) {
            struct column column = {
                .name =
                    i ? answer_format(request->answer, "%s_%s", event, names[side]) : names[side],
                .title = request->db->metric_count == 1 || metrics->from_timeline
                             ? titles[side]
                             : answer_format(request->answer, "%s %s", event, short_titles[side]),
                .type = metrics->from_timeline ? CELL_SECONDS
                                               : metric_type(request->db, values->metric),
                .whole = share_denominator(shown_value(request, metrics, i, values->total))};
            table_columns(table, &column, 1);
        }
    }
}

void metric_columns_add_cost(struct table *table, const struct view_request *request,
                             const struct metric_columns *metrics, size_t index, struct cost cost)
{
    table_number(table, shown_value(request, metrics, index, cost.inclusive));
    table_number(table, shown_value(request, metrics, index, cost.exclusive));
    if (index + 1 == metrics->values->len)
        g_array_set_size(table->cells, table->cells->len + 2 * further_count(metrics));
}

void metric_columns_add_scope(struct table *table, const struct view_request *request,
                              const struct metric_columns *metrics, uint32_t scope)
{
    for (guint i = 0; i < metrics->values->len; i++)
        metric_columns_add_cost(table, request, metrics, i,
                                metric_columns_at(metrics, i)->of_scope[scope]);
}

void fill_further_costs(struct table *table, const struct view_request *request,
                        const struct metric_columns *metrics, row_cost *cost_of, const void *data)
{
    size_t first_column = table_find_column(table, "inclusive"), held = metrics->values->len;
    for (size_t i = held; i < held + further_count(metrics) && table_row_count(table); i++) {
        const struct metric_values *unsummed = shown_at(metrics, i);
        g_autoptr(MetricValues) values =
            amounts_new(request->profile, unsummed->metric, unsummed->self);
        for (size_t row = 0; row < table_row_count(table); row++) {
            struct cost cost = cost_of(values, row, data);
            union cell *cells = &g_array_index(table->cells, union cell,
                                               row * table->columns->len + first_column + 2 * i);
            cells[0].number = shown_value(request, metrics, i, cost.inclusive);
            cells[1].number = shown_value(request, metrics, i, cost.exclusive);
        }
    }
}

struct metric_values *further_shares(const struct view_request *request,
                                     const struct metric_columns *metrics)
{
    const uint64_t whole = UINT64_C(1) << 32;
    uint64_t *shares = g_new0(uint64_t, request->db->context_count);
    for (guint i = 0; i < further_count(metrics); i++) {
        const struct metric_values *values = metrics->further->pdata[i];
        double scale = (double)whole / share_denominator((double)values->total);
        for (uint32_t context = 0; context < request->db->context_count; context++)
            if (values->self[context]) {
                uint64_t share =
                    1 + (uint64_t)MIN((double)values->self[context] * scale, (double)whole);
                shares[context] = MAX(shares[context], share);
            }
    }
    struct metric_values *values = metric_values_from_self(request->profile, 0, shares);
    values->total = whole;
    return values;
}

uint32_t metric_values_heaviest_context(const struct profile *profile,
                                        const struct metric_values *values, uint32_t scope)
{
    uint32_t best = ROOT_CONTEXT;
    for (const uint32_t *at = group_begin(profile->instances, scope);
         at < group_end(profile->instances, scope); at++)
        if (!best || values->of_context[*at].exclusive > values->of_context[best].exclusive)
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

GArray *row_filter_scopes(const struct view_request *request, const struct metric_values *values,
                          unsigned kinds, bool by_inclusive, struct table *table)
{
    const struct database *db = request->db;
    const struct query *query = &request->query;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct weighed_scope));
    size_t count = 0;
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        struct cost cost = values->of_scope[scope];
        if (!cost.inclusive || !(kinds >> db->scopes[scope].scope.kind & 1) ||
            (query->search && !scope_matches(db, scope, query->search)))
            continue;
        count++;
        struct weighed_scope entry = {by_inclusive ? cost.inclusive : cost.exclusive, scope};
        if ((double)entry.weight >= floor(query->threshold / 100 * (double)values->total))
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

int query_sorts_by_inclusive(const struct query *query, bool by_default, struct error *error)
{
    static const char *const orders[] = {"exclusive", "inclusive", NULL};
    return query->sort ? query_choose_word(query->sort, orders, "order", error) : by_default;
}

void note_left_out(const struct view_request *request, struct table *table, size_t count)
{
    if (count)
        table->note = answer_format(
            request->answer, "%s left out%s.", format_count(count, "more row").text,
            request->query.output_mode == OUTPUT_VIEWER ? "" : "; see --threshold and --limit");
}
