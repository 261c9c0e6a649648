#include "view/query/top_rows.h"

#include <string.h>

#include "view/query/depth.h"

/* Other rows have a share of the total as their priority. */
enum { REVEALED_PRIORITY = 3 };

struct top_rows_state {
    struct top_rows *rows;
    const struct database *db;
    const struct query *query;
    GPtrArray *heap;          /* the rows that may be selected next */
    struct row_cost *scratch; /* for the row that is being considered */
    uint32_t revealed; /* the path to this context is selected first; the root if there is none */
    uint8_t *scope_matches;
    uint64_t *matched; /* for a search of the top-down tree: the matching cost under each context */
    size_t members_seen;
    uint64_t id_frames; /* the frames in the ids of the rows selected so far */
    bool has_checked_depth;
};

static bool comes_before(const struct tree_row *a, const struct tree_row *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->depth != b->depth ? a->depth < b->depth : a->key < b->key;
}

static void heap_push(GPtrArray *heap, struct tree_row *row)
{
    guint at = heap->len;
    g_ptr_array_add(heap, row);
    for (; at && comes_before(row, heap->pdata[(at - 1) / 2]); at = (at - 1) / 2)
        heap->pdata[at] = heap->pdata[(at - 1) / 2];
    heap->pdata[at] = row;
}

static struct tree_row *heap_pop(GPtrArray *heap)
{
    struct tree_row *first = heap->pdata[0], *last = g_ptr_array_remove_index(heap, heap->len - 1);
    guint at = 0;
    for (guint child = 1; child < heap->len; at = child, child = 2 * child + 1) {
        child += child + 1 < heap->len && comes_before(heap->pdata[child + 1], heap->pdata[child]);
        if (!comes_before(heap->pdata[child], last))
            break;
        heap->pdata[at] = heap->pdata[child];
    }
    if (heap->len)
        heap->pdata[at] = last;
    return first;
}

/* A row's share of the first metric. The viewer can sort by any column, so there it is the row's
 * largest share in any metric, and a large inclusive cost counts too. */
static double row_weight(const struct top_rows_state *state, const struct tree_row *row)
{
    const struct top_rows *rows = state->rows;
    bool for_viewer = state->query->output_mode == OUTPUT_VIEWER;
    bool by_inclusive = rows->by_inclusive || (rows->kind == TREE_FLAT && row->depth > 1);
    double weight = 0;
    for (uint32_t i = 0; i < row->cost_count && (for_viewer || !state->scratch[i].column); i++) {
        const struct metric_values *values =
            metric_columns_at(rows->metrics, state->scratch[i].column);
        struct cost cost = state->scratch[i].cost;
        double inclusive = (double)cost.inclusive;
        double amount = by_inclusive ? inclusive : (double)cost.exclusive;
        if (for_viewer)
            amount = MAX(amount, inclusive / 8);
        weight = MAX(weight, amount / share_denominator((double)values->total));
    }
    return weight;
}

static struct tree_row *row_new(struct top_rows *rows, struct tree_row *parent)
{
    struct tree_row *row = g_new0(struct tree_row, 1);
    row->parent = parent;
    row->depth = parent ? parent->depth + 1 : 0;
    g_ptr_array_add(rows->all_rows, row);
    return row;
}

static bool passes_search(const struct top_rows_state *state, const struct tree_row *row)
{
    if (!state->query->search)
        return true;
    if (state->matched)
        return state->matched[row->key] > 0;
    return row->depth > 1 || state->query->under || state->scope_matches[row->scope];
}

/* Under a recursion, each level of the bottom-up tree can hold every context again. The viewer
 * sets no depth limit, so large rows are no longer expanded after eight such levels. */
static bool is_too_expensive(const struct top_rows_state *state, const struct tree_row *row)
{
    enum { MAX_CHEAP_MEMBERS = 64, MEMBER_ALLOWANCE = 1 << 16 };
    return state->rows->kind == TREE_BOTTOM_UP && state->query->output_mode == OUTPUT_VIEWER &&
           row->depth > 2 && row->member_count > MAX_CHEAP_MEMBERS &&
           state->members_seen > 8 * (size_t)state->db->context_count + MEMBER_ALLOWANCE;
}

static struct cost cost_of_row(const struct top_rows *rows, const struct tree_row *row,
                               const struct metric_values *values)
{
    const struct database *db = rows->request->db;
    if (!row->members)
        return metric_values_of_scope(values, row->scope);
    struct cost cost = metric_values_of_set(values, &row->members->counted, row->member_count,
                                            sizeof *row->members);
    /* The top-down tree shows what a line calls beside the line, not beneath it. */
    if (rows->kind == TREE_TOP_DOWN && kind_at(db, row->key) == SCOPE_LINE)
        cost.inclusive = cost.exclusive;
    return cost;
}

/* A row can have a cost only in the metrics where its parent has one. With many sparse metrics,
 * those are few. The costs are left in state->scratch. */
static void compute_costs(const struct top_rows_state *state, struct tree_row *row)
{
    const struct top_rows *rows = state->rows;
    bool is_outermost = row->parent == rows->top;
    uint32_t candidates = is_outermost ? rows->metrics->values->len : row->parent->cost_count;
    for (uint32_t i = 0; i < candidates; i++) {
        uint32_t column = is_outermost ? i : row->parent->costs[i].column;
        struct cost cost = cost_of_row(rows, row, metric_columns_at(rows->metrics, column));
        if (cost.inclusive)
            state->scratch[row->cost_count++] = (struct row_cost){column, cost};
    }
}

static void consider_row(struct top_rows_state *state, struct tree_row *row)
{
    struct top_rows *rows = state->rows;
    compute_costs(state, row);
    if (!row->cost_count)
        return;
    row->parent->left_out++;
    if (row->depth > rows->levels || !passes_search(state, row) || is_too_expensive(state, row))
        return;

    row->priority = row->weight = row_weight(state, row);
    if (state->matched)
        row->priority = (double)state->matched[row->key] /
                        share_denominator((double)metric_columns_at(rows->metrics, 0)->total);
    if (state->revealed && row->key <= state->revealed &&
        state->revealed < state->db->subtree_end[row->key])
        row->priority = REVEALED_PRIORITY;
    if (!row_filter_is_large(&rows->filter, row->priority, 1)) {
        rows->filter.left_out++;
        return;
    }
    row->costs = g_new(struct row_cost, row->cost_count);
    memcpy(row->costs, state->scratch, row->cost_count * sizeof *row->costs);
    heap_push(state->heap, row);
}

static void set_members(struct top_rows *rows, struct tree_row *row, GArray *members)
{
    g_ptr_array_add(rows->member_lists, members);
    row->members = (struct tree_member *)members->data;
    row->member_count = members->len;
}

static void consider_children(struct top_rows_state *state, struct tree_row *parent)
{
    struct top_rows *rows = state->rows;
    if (!parent->members)
        set_members(rows, parent, tree_scope_members(rows->request->profile, parent->scope));
    GArray *list = tree_child_members(state->db, rows->kind, parent->members, parent->member_count);
    g_ptr_array_add(rows->member_lists, list);
    state->members_seen += list->len;
    const struct tree_member *members = (struct tree_member *)list->data;
    for (guint first = 0, end = 0; first < list->len; first = end) {
        struct tree_row *row = row_new(rows, parent);
        row->key = tree_key(state->db, rows->kind, members[first]);
        row->scope = state->db->scope_of[members[first].at];
        while (end < list->len && tree_key(state->db, rows->kind, members[end]) == row->key)
            end++;
        row->members = members + first;
        row->member_count = end - first;
        consider_row(state, row);
    }
}

static void consider_functions(struct top_rows_state *state)
{
    struct top_rows *rows = state->rows;
    for (uint32_t scope = 0; scope < state->db->scope_count; scope++) {
        enum scope_kind kind = state->db->scopes[scope].scope.kind;
        if (kind != SCOPE_FUNCTION && kind != SCOPE_INLINE)
            continue;
        struct tree_row *row = row_new(rows, rows->top);
        row->key = row->scope = scope;
        consider_row(state, row);
    }
}

static void search(struct top_rows_state *state)
{
    const struct database *db = state->db;
    state->scope_matches = g_malloc(db->scope_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        state->scope_matches[scope] = row_filter_matches_scope(&state->rows->filter, db, scope);
    if (state->rows->kind != TREE_TOP_DOWN)
        return;
    const struct metric_values *values = metric_columns_at(state->rows->metrics, 0);
    uint64_t *matched = state->matched = g_new0(uint64_t, db->context_count);
    for (uint32_t context = db->context_count; --context;) {
        if (state->scope_matches[db->scope_of[context]])
            matched[context] = metric_values_of_context(values, context).inclusive;
        if (matched[context])
            matched[db->parent[context]] += matched[context];
    }
}

static void accept_row(struct top_rows *rows, struct tree_row *row)
{
    struct tree_row *parent = row->parent;
    if (!parent->children)
        parent->children = g_ptr_array_new();
    g_ptr_array_add(parent->children, row);
    parent->left_out--;
    rows->filter.accepted++;
}

/* Applies the limit of depth.h to the work of selecting. In the bottom-up and flat trees a row's
 * id is its whole path, and each level of the bottom-up tree may sort every context again. */
static bool check_work_limit(struct top_rows_state *state, const struct tree_row *row,
                             struct error *error)
{
    enum { UNCOUNTED_LEVELS = 16, FRAMES_PER_MEMBER = 64 };
    state->id_frames += state->rows->kind == TREE_TOP_DOWN ? 0 : row->depth;
    size_t free = MIN(state->members_seen, (size_t)UNCOUNTED_LEVELS * state->db->context_count);
    uint64_t frames = state->id_frames + FRAMES_PER_MEMBER * (state->members_seen - free);
    if (frames <= MAX_UNCHECKED_PATH_FRAMES || state->has_checked_depth)
        return true;
    state->has_checked_depth = true;
    return depth_check_paths(state->db, frames, error);
}

/* For the viewer, up to half of the limit goes to the outermost rows before any is expanded, so
 * that a user who opens a row sees its own children. */
static bool select_heaviest(struct top_rows_state *state, struct error *error)
{
    bool for_viewer = state->query->output_mode == OUTPUT_VIEWER;
    struct row_filter *filter = &state->rows->filter;
    size_t at_top = for_viewer ? MIN(filter->limit / 2, state->heap->len) : 0;
    g_autoptr(GPtrArray) unopened = g_ptr_array_new();
    while (row_filter_has_room(filter) && state->heap->len) {
        struct tree_row *row = heap_pop(state->heap);
        if (!check_work_limit(state, row, error))
            return false;
        accept_row(state->rows, row);
        /* Only the viewer needs to know whether a row of the last level has children. */
        if (for_viewer || row->depth < state->rows->levels)
            g_ptr_array_add(unopened, row);
        while (filter->accepted >= at_top && unopened->len)
            consider_children(state, g_ptr_array_remove_index(unopened, unopened->len - 1));
    }
    filter->left_out += state->heap->len;
    return true;
}

static void row_free(void *row)
{
    g_clear_pointer(&((struct tree_row *)row)->children, g_ptr_array_unref);
    g_free(((struct tree_row *)row)->costs);
    g_free(row);
}

bool top_rows_select(struct top_rows *rows, struct error *error)
{
    const struct view_request *request = rows->request;
    const struct query *query = &request->query;
    rows->all_rows = g_ptr_array_new_with_free_func(row_free);
    rows->member_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    rows->filter = row_filter_new(query);
    rows->top = row_new(rows, NULL);

    bool is_top_down = rows->kind == TREE_TOP_DOWN;
    const char *under = query->under ? query->under : is_top_down ? "0" : NULL;
    GArray *members = under ? tree_row_members(request->profile, rows->kind, under, error) : NULL;
    if (under && !members)
        return false;

    g_autoptr(GPtrArray) heap = g_ptr_array_new();
    g_autofree struct row_cost *scratch = g_new(struct row_cost, rows->metrics->values->len);
    struct top_rows_state state = {
        .rows = rows, .db = request->db, .query = query, .heap = heap, .scratch = scratch};
    if (is_top_down && query->reveal)
        state.revealed = (uint32_t)g_ascii_strtoull(query->reveal, NULL, 10);
    if (query->search)
        search(&state);
    if (members) {
        set_members(rows, rows->top, members);
        consider_children(&state, rows->top);
    } else {
        consider_functions(&state);
    }
    bool ok = select_heaviest(&state, error);
    g_free(state.scope_matches);
    g_free(state.matched);
    return ok;
}

void top_rows_clear(struct top_rows *rows)
{
    g_clear_pointer(&rows->all_rows, g_ptr_array_unref);
    g_clear_pointer(&rows->member_lists, g_ptr_array_unref);
}
