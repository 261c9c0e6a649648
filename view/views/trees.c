/* The top-down, bottom-up and flat views. */
#include <math.h>

#include "view/query/depth.h"
#include "view/query/metric_columns.h"
#include "view/query/row_filter.h"
#include "view/query/scope_names.h"
#include "view/query/top_rows.h"
#include "view/views/registry.h"

struct tree_writer {
    const struct view_request *request;
    const struct top_rows *rows;
    struct table *table;
    bool has_spread;
};

static void spread_columns(const struct tree_writer *writer)
{
    enum cell_type type = metric_type(writer->request->db, writer->request->metric);
    TABLE_COLUMNS(writer->table, INTERNAL_COLUMN("imbalance", "Max/mean", CELL_NUMBER));
    if (writer->request->query.output_mode == OUTPUT_SCRIPT)
        TABLE_COLUMNS(
            writer->table, COLUMN("rank_minimum", NULL, type), COLUMN("rank_mean", NULL, type),
            COLUMN("rank_maximum", NULL, type), COLUMN("rank_deviation", NULL, type),
            COLUMN("minimum_rank", NULL, CELL_INTEGER), COLUMN("maximum_rank", NULL, CELL_INTEGER));
}

/* The database has statistics only for whole contexts over all ranks. A row that shows less than
 * that gets empty cells. */
static bool spread_cells(const struct tree_writer *writer, const struct tree_row *row,
                         struct error *error)
{
    const struct view_request *request = writer->request;
    struct database *db = request->db;
    const struct metric_values *values = metric_columns_at(writer->rows->metrics, 0);
    bool known =
        writer->has_spread && db->rank_count &&
        top_rows_first_cost(row).inclusive == metric_values_of_context(values, row->key).inclusive;
    struct spread spread = {0};
    if (known && !database_spread(db, request->metric, OVER_RANKS, row->key, &spread, error))
        return false;
    table_number(writer->table,
                 known && db->rank_count > 1 ? (double)spread.maximum / spread.mean : NAN);
    if (request->query.output_mode != OUTPUT_SCRIPT)
        return true;
    double statistics[] = {(double)spread.minimum, spread.mean, (double)spread.maximum,
                           spread.deviation};
    for (size_t i = 0; i < G_N_ELEMENTS(statistics); i++)
        table_number(writer->table, known ? metric_value(db, request->metric, statistics[i]) : NAN);
    table_number(writer->table, known ? (double)db->ranks[spread.at_minimum].rank : NAN);
    table_number(writer->table, known ? (double)db->ranks[spread.at_maximum].rank : NAN);
    return true;
}

/* The frame that a bottom-up member's caller calls; the root at the top of the tree. */
static uint32_t callee_of(const struct database *db, struct tree_member member)
{
    uint32_t callee = ROOT_CONTEXT;
    for (uint32_t at = frame_of(db, member.counted); at > member.at;
         at = frame_of(db, db->parent[at]))
        callee = at;
    return callee;
}

/* The line where a top-down row was called, or where a bottom-up row makes its call. NULL if
 * there are several, or too many members to compare. */
static const struct scope *call_site(const struct tree_writer *writer, const struct tree_row *row)
{
    enum { MAX_COMPARED = 32 };
    const struct database *db = writer->request->db;
    const struct scope *found = NULL;
    for (size_t i = 0; i < row->member_count && row->member_count <= MAX_COMPARED; i++) {
        uint32_t callee =
            writer->rows->kind == TREE_BOTTOM_UP ? callee_of(db, row->members[i]) : row->key;
        const struct scope *site = callee ? &scope_at(db, db->parent[callee])->scope : NULL;
        if (!site || site->kind != SCOPE_LINE || !site->line || (found && found != site))
            return NULL;
        found = site;
    }
    return found;
}

static void call_cells(const struct tree_writer *writer, const struct tree_row *row)
{
    const struct scope *site = call_site(writer, row);
    table_text(writer->table, site ? site->file : "");
    table_number(writer->table, site ? (double)site->line : NAN);
}

static void add_columns(const struct tree_writer *writer)
{
    const struct top_rows *rows = writer->rows;
    static const char *const titles[] = {"Call path", "Function, and its callers", "Function"};
    TABLE_COLUMNS(writer->table, COLUMN("id", NULL, CELL_TEXT), COLUMN("depth", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("left_out", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("activity", NULL, CELL_INTEGER));
    scope_columns_add(writer->table, titles[rows->kind]);
    metric_columns_add(writer->table, writer->request, rows->metrics);
    if (rows->kind == TREE_FLAT && writer->request->query.output_mode == OUTPUT_TERMINAL)
        TABLE_COLUMNS(writer->table, INTERNAL_COLUMN("location", "Where", CELL_TEXT));
    if (rows->kind != TREE_FLAT)
        TABLE_COLUMNS(writer->table, COLUMN("call_file", NULL, CELL_TEXT),
                      COLUMN("call_line", NULL, CELL_INTEGER));
    if (rows->kind == TREE_TOP_DOWN) {
        TABLE_COLUMNS(writer->table, PATH_COLUMN("path"));
        spread_columns(writer);
    }
}

struct pending_row {
    const struct tree_row *row;
    const char *id;
};

static bool add_row(const struct tree_writer *writer, struct pending_row at, struct error *error)
{
    const struct view_request *request = writer->request;
    const struct top_rows *rows = writer->rows;
    const struct profile *profile = request->profile;
    struct table *table = writer->table;

    table_text(table, at.id);
    table_number(table, at.row->depth - 1);
    table_number(table, at.row->left_out);
    table_number(table, at.row->members ? profile->activity[at.row->members[0].at]
                                        : scope_activity(profile, at.row->scope));
    scope_columns_add_cells(table, request, at.row->scope);
    for (uint32_t i = 0, next = 0; i < rows->metrics->values->len; i++) {
        bool has_cost = next < at.row->cost_count && at.row->costs[next].column == i;
        metric_columns_add_cost(table, request, rows->metrics, i,
                                has_cost ? at.row->costs[next++].cost : (struct cost){0});
    }
    if (rows->kind == TREE_FLAT && request->query.output_mode == OUTPUT_TERMINAL)
        table_text(table, at.row->depth == 1 ? scope_location(request, at.row->scope) : "");
    if (rows->kind != TREE_FLAT)
        call_cells(writer, at.row);
    if (rows->kind != TREE_TOP_DOWN)
        return true;
    const struct scope *scope = &request->db->scopes[at.row->scope].scope;
    table_text(table, request->query.output_mode == OUTPUT_SCRIPT && is_frame(scope->kind)
                          ? scope->name
                          : "");
    return spread_cells(writer, at.row, error);
}

static int heavier_row_first(const void *a, const void *b)
{
    const struct tree_row *x = *(struct tree_row *const *)a, *y = *(struct tree_row *const *)b;
    return (x->weight < y->weight) - (x->weight > y->weight);
}

static void push_children(const struct tree_writer *writer, GArray *stack,
                          struct pending_row parent)
{
    GPtrArray *children = parent.row->children;
    if (!children)
        return;
    g_ptr_array_sort(children, heavier_row_first);
    bool is_top_down = writer->rows->kind == TREE_TOP_DOWN;
    const char *prefix = is_top_down || !parent.id ? "" : parent.id;
    for (guint i = children->len; i--;) {
        const struct tree_row *row = children->pdata[i];
        struct pending_row child = {row, answer_format(writer->request->answer, "%s%s%u", prefix,
                                                       *prefix ? "." : "", row->key)};
        g_array_append_val(stack, child);
    }
}

/* Uses an explicit stack, since an imported tree can be too deep for recursion. */
static bool add_rows(const struct tree_writer *writer, struct error *error)
{
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct pending_row));
    push_children(writer, stack,
                  (struct pending_row){writer->rows->top, writer->request->query.under});
    while (stack->len) {
        struct pending_row next = g_array_index(stack, struct pending_row, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (!add_row(writer, next, error))
            return false;
        push_children(writer, stack, next);
    }

    return true;
}

static bool answer_tree(struct view_request *request, enum tree_kind kind, uint32_t default_levels,
                        struct error *error)
{
    const struct query *query = &request->query;
    int by_inclusive = query_sorts_by_inclusive(query, error);
    AUTO_METRIC_COLUMNS metrics = {0};
    if (by_inclusive < 0 || !metric_columns_init(&metrics, request, false, error))
        return false;
    if (query->output_mode == OUTPUT_VIEWER)
        default_levels = UINT32_MAX;
    AUTO_TOP_ROWS rows = {.request = request,
                          .metrics = &metrics,
                          .kind = kind,
                          .by_inclusive = by_inclusive || kind == TREE_TOP_DOWN,
                          .levels = query->depth >= 1 ? (uint32_t)query->depth : default_levels};

    if (!top_rows_select(&rows, error))
        return false;

    struct tree_writer writer = {request, &rows,
                                 answer_table(request->answer, "rows", NULL, TABLE_ROWS),
                                 selection_is_everything(&query->selection)};
    add_columns(&writer);
    if (query->output_mode != OUTPUT_VIEWER) {
        row_filter_add_note(&rows.filter, request, writer.table);
    } else {
        struct table *top = answer_table(request->answer, "top", NULL, TABLE_RECORD);
        record_number(top, COLUMN("left_out", NULL, CELL_INTEGER), rows.top->left_out);
    }
    return add_rows(&writer, error) &&
           depth_check_paths(request->db, depth_count_path_frames(request->answer), error);
}

bool view_top_down(struct view_request *request, struct error *error)
{
    return answer_tree(request, TREE_TOP_DOWN, UINT32_MAX, error);
}

/* In full, this tree grows with the square of the call paths' length. */
bool view_bottom_up(struct view_request *request, struct error *error)
{
    return answer_tree(request, TREE_BOTTOM_UP, 8, error);
}

bool view_flat(struct view_request *request, struct error *error)
{
    return answer_tree(request, TREE_FLAT, 1, error);
}
