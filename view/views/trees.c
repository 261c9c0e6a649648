/* The top-down, bottom-up and flat views. */
#include <math.h>

#include "view/query/depth.h"
#include "view/query/top_rows.h"
#include "view/views/registry.h"

struct writer {
    const struct request *request;
    const struct picking *picking;
    struct table *table;
    bool has_spread;
    GPtrArray *written; /* struct row */
};

static void spread_columns(const struct writer *writer)
{
    enum cell_type type = metric_type(writer->request->db, writer->request->metric);
    TABLE_COLUMNS(writer->table, INTERNAL_COLUMN("imbalance", "Max/mean", CELL_NUMBER));
    if (writer->request->query.audience == FOR_SCRIPT)
        TABLE_COLUMNS(
            writer->table, COLUMN("rank_minimum", NULL, type), COLUMN("rank_mean", NULL, type),
            COLUMN("rank_maximum", NULL, type), COLUMN("rank_deviation", NULL, type),
            COLUMN("minimum_rank", NULL, CELL_INTEGER), COLUMN("maximum_rank", NULL, CELL_INTEGER));
}

/* The database's statistics are of whole contexts over all ranks, so a row that shows less has
 * none. */
static bool spread_cells(const struct writer *writer, const struct row *row, struct error *error)
{
    const struct request *request = writer->request;
    struct database *db = request->db;
    const struct amounts *amounts = metrics_at(writer->picking->metrics, 0);
    bool known = writer->has_spread && db->rank_count &&
                 row->costs[0].inclusive == amounts->of_context[row->key].inclusive;
    struct spread spread = {0};
    if (known && !database_spread(db, request->metric, OVER_RANKS, row->key, &spread, error))
        return false;
    table_number(writer->table,
                 known && db->rank_count > 1 ? (double)spread.maximum / spread.mean : NAN);
    if (request->query.audience != FOR_SCRIPT)
        return true;
    double values[] = {(double)spread.minimum, spread.mean, (double)spread.maximum,
                       spread.deviation};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        table_number(writer->table, known ? metric_value(db, request->metric, values[i]) : NAN);
    table_number(writer->table, known ? (double)db->ranks[spread.at_minimum].rank : NAN);
    table_number(writer->table, known ? (double)db->ranks[spread.at_maximum].rank : NAN);
    return true;
}

/* The frame that a bottom-up member's caller calls; the root at the top of the tree. */
static uint32_t callee_of(const struct database *db, struct member member)
{
    uint32_t callee = ROOT_CONTEXT;
    for (uint32_t at = frame_of(db, member.counted); at > member.at;
         at = frame_of(db, db->parent[at]))
        callee = at;
    return callee;
}

/* The line where a top-down row was called, or where a bottom-up row makes its call. NULL unless
 * there is plainly just one. */
static const struct scope *call_site(const struct writer *writer, const struct row *row)
{
    enum { MAX_COMPARED = 32 };
    const struct database *db = writer->request->db;
    const struct scope *found = NULL;
    for (size_t i = 0; i < row->member_count && row->member_count <= MAX_COMPARED; i++) {
        uint32_t callee =
            writer->picking->kind == TREE_BOTTOM_UP ? callee_of(db, row->members[i]) : row->key;
        const struct scope *site = callee ? &scope_at(db, db->parent[callee])->scope : NULL;
        if (!site || site->kind != SCOPE_LINE || !site->line || (found && found != site))
            return NULL;
        found = site;
    }
    return found;
}

static void call_cells(const struct writer *writer, const struct row *row)
{
    const struct scope *site = call_site(writer, row);
    table_text(writer->table, site ? site->file : "");
    table_number(writer->table, site ? (double)site->line : NAN);
}

static void add_columns(const struct writer *writer)
{
    const struct picking *picking = writer->picking;
    static const char *const titles[] = {"Call path", "Function, and its callers", "Function"};
    TABLE_COLUMNS(writer->table, COLUMN("id", NULL, CELL_TEXT), COLUMN("depth", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("left_out", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("activity", NULL, CELL_INTEGER));
    place_columns(writer->table, titles[picking->kind]);
    cost_columns(writer->table, writer->request, picking->metrics);
    if (picking->kind == TREE_FLAT && writer->request->query.audience == FOR_TERMINAL)
        TABLE_COLUMNS(writer->table, INTERNAL_COLUMN("location", "Where", CELL_TEXT));
    if (picking->kind != TREE_FLAT)
        TABLE_COLUMNS(writer->table, COLUMN("call_file", NULL, CELL_TEXT),
                      COLUMN("call_line", NULL, CELL_INTEGER));
    if (picking->kind == TREE_TOP_DOWN) {
        TABLE_COLUMNS(writer->table, PATH_COLUMN("path"));
        spread_columns(writer);
    }
}

struct pending {
    const struct row *row;
    const char *id;
};

static bool add_row(const struct writer *writer, struct pending at, struct error *error)
{
    const struct request *request = writer->request;
    const struct picking *picking = writer->picking;
    const struct profile *profile = request->profile;
    struct table *table = writer->table;
    g_ptr_array_add(writer->written, (void *)at.row);
    table_text(table, at.id);
    table_number(table, at.row->depth - 1);
    table_number(table, at.row->left_out);
    table_number(table, at.row->members ? profile->activity[at.row->members[0].at]
                                        : scope_activity(profile, at.row->scope));
    place_cells(table, request, at.row->scope);
    for (guint i = 0; i < picking->metrics->amounts->len; i++)
        cost_cells(table, request, picking->metrics, i, at.row->costs[i]);
    if (picking->kind == TREE_FLAT && request->query.audience == FOR_TERMINAL)
        table_text(table, at.row->depth == 1 ? scope_location(request, at.row->scope) : "");
    if (picking->kind != TREE_FLAT)
        call_cells(writer, at.row);
    if (picking->kind != TREE_TOP_DOWN)
        return true;
    const struct scope *scope = &request->db->scopes[at.row->scope].scope;
    table_text(table,
               request->query.audience == FOR_SCRIPT && is_frame(scope->kind) ? scope->name : "");
    return spread_cells(writer, at.row, error);
}

static int heavier_row_first(const void *a, const void *b)
{
    const struct row *x = *(struct row *const *)a, *y = *(struct row *const *)b;
    return (x->weight < y->weight) - (x->weight > y->weight);
}

static void push_children(const struct writer *writer, GArray *stack, struct pending parent)
{
    GPtrArray *children = parent.row->children;
    if (!children)
        return;
    g_ptr_array_sort(children, heavier_row_first);
    bool is_top_down = writer->picking->kind == TREE_TOP_DOWN;
    const char *prefix = is_top_down || !parent.id ? "" : parent.id;
    for (guint i = children->len; i--;) {
        const struct row *row = children->pdata[i];
        struct pending child = {row, answer_format(writer->request->answer, "%s%s%u", prefix,
                                                   *prefix ? "." : "", row->key)};
        g_array_append_val(stack, child);
    }
}

static struct cost written_cost(const struct amounts *amounts, size_t row, const void *data)
{
    const struct writer *writer = data;
    return picked_cost(writer->picking, writer->written->pdata[row], amounts);
}

/* With a stack of its own, since a result's depth is not to be trusted. */
static bool add_rows(const struct writer *writer, struct error *error)
{
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct pending));
    push_children(writer, stack,
                  (struct pending){writer->picking->top, writer->request->query.under});
    while (stack->len) {
        struct pending next = g_array_index(stack, struct pending, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (!add_row(writer, next, error))
            return false;
        push_children(writer, stack, next);
    }
    fill_further_costs(writer->table, writer->request, writer->picking->metrics, written_cost,
                       writer);
    return true;
}

static bool answer_tree(struct request *request, enum tree_kind kind, uint32_t default_levels,
                        struct error *error)
{
    const struct query *query = &request->query;
    int by_inclusive = sorts_by_inclusive(query, false, error);
    AUTO_METRICS metrics = {0};
    if (by_inclusive < 0 || !metrics_get(&metrics, request, error))
        return false;
    if (query->audience == FOR_VIEWER)
        default_levels = UINT32_MAX;
    AUTO_PICKING picking = {.request = request,
                            .metrics = &metrics,
                            .kind = kind,
                            .by_inclusive = by_inclusive || kind == TREE_TOP_DOWN,
                            .levels = query->depth >= 1 ? (uint32_t)query->depth : default_levels};
    if (metrics.further)
        g_ptr_array_add(metrics.amounts, further_shares(request, &metrics));
    if (!pick_rows(&picking, error))
        return false;
    if (metrics.further)
        g_ptr_array_remove_index(metrics.amounts, metrics.amounts->len - 1);

    g_autoptr(GPtrArray) written = g_ptr_array_new();
    struct writer writer = {request, &picking,
                            answer_table(request->answer, "rows", NULL, TABLE_ROWS),
                            selection_is_everything(&query->selection), written};
    add_columns(&writer);
    if (query->audience != FOR_VIEWER) {
        note_left_out(request, writer.table, picking.left_out);
    } else {
        struct table *top = answer_table(request->answer, "top", NULL, TABLE_RECORD);
        record_number(top, COLUMN("left_out", NULL, CELL_INTEGER), picking.top->left_out);
    }
    return add_rows(&writer, error) &&
           paths_fit(request->db, answer_path_frames(request->answer), error);
}

bool view_top_down(struct request *request, struct error *error)
{
    return answer_tree(request, TREE_TOP_DOWN, UINT32_MAX, error);
}

/* In full, this tree grows with the square of the call paths' length. */
bool view_bottom_up(struct request *request, struct error *error)
{
    return answer_tree(request, TREE_BOTTOM_UP, 8, error);
}

bool view_flat(struct request *request, struct error *error)
{
    return answer_tree(request, TREE_FLAT, 1, error);
}
