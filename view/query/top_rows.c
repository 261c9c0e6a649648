#include "view/query/top_rows.h"

#include <string.h>

#include "view/query/depth.h"

struct picker {
    struct picking *picking;
    const struct database *db;
    const struct query *query;
    GPtrArray *heap;
    uint32_t revealed; /* a context whose path is picked first; the root if none */
    uint8_t *scope_matches;
    uint64_t *matched; /* for each context of a searched top-down tree, the amount found in it */
    size_t members_seen;
    uint64_t id_frames; /* in the ids of the rows picked so far */
    bool has_checked_depth;
};

static bool comes_before(const struct row *a, const struct row *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->depth != b->depth ? a->depth < b->depth : a->key < b->key;
}

static void heap_push(GPtrArray *heap, struct row *row)
{
    guint at = heap->len;
    g_ptr_array_add(heap, row);
    for (; at && comes_before(row, heap->pdata[(at - 1) / 2]); at = (at - 1) / 2)
        heap->pdata[at] = heap->pdata[(at - 1) / 2];
    heap->pdata[at] = row;
}

static struct row *heap_pop(GPtrArray *heap)
{
    struct row *first = heap->pdata[0], *last = g_ptr_array_remove_index(heap, heap->len - 1);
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

/* The viewer sorts by any column, so there a row weighs the most that it does in any of them. */
static double weigh(const struct picker *picker, const struct row *row)
{
    const struct picking *picking = picker->picking;
    bool for_viewer = picker->query->audience == FOR_VIEWER;
    bool by_inclusive = picking->by_inclusive || (picking->kind == TREE_FLAT && row->depth > 1);
    double weight = 0;
    for (guint i = 0; i < (for_viewer ? picking->metrics->amounts->len : 1); i++) {
        double inclusive = (double)row->costs[i].inclusive;
        double amount = by_inclusive ? inclusive : (double)row->costs[i].exclusive;
        if (for_viewer)
            amount = MAX(amount, inclusive / 8);
        weight = MAX(weight, amount / whole_of((double)metrics_at(picking->metrics, i)->total));
    }
    return weight;
}

static struct row *row_new(struct picking *picking, struct row *parent)
{
    struct row *row = g_malloc0(sizeof *row + picking->metrics->amounts->len * sizeof(struct cost));
    row->parent = parent;
    row->depth = parent ? parent->depth + 1 : 0;
    g_ptr_array_add(picking->rows, row);
    return row;
}

static bool passes_search(const struct picker *picker, const struct row *row)
{
    if (!picker->query->search)
        return true;
    if (picker->matched)
        return picker->matched[row->key] > 0;
    return row->depth > 1 || picker->query->under || picker->scope_matches[row->scope];
}

/* Each level of the bottom-up tree can hold every context again, as under a recursion. The viewer
 * has no limit of depth, so there large rows stop once eight levels' worth have been looked at. */
static bool is_too_costly(const struct picker *picker, const struct row *row)
{
    enum { FEW_MEMBERS = 64, FREE_MEMBERS = 1 << 16 };
    return picker->picking->kind == TREE_BOTTOM_UP && picker->query->audience == FOR_VIEWER &&
           row->depth > 2 && row->member_count > FEW_MEMBERS &&
           picker->members_seen > 8 * (size_t)picker->db->context_count + FREE_MEMBERS;
}

static void offer(struct picker *picker, struct row *row)
{
    const struct picking *picking = picker->picking;
    bool has_cost = false;
    for (guint i = 0; i < picking->metrics->amounts->len; i++) {
        row->costs[i] = picked_cost(picking, row, metrics_at(picking->metrics, i));
        has_cost |= row->costs[i].inclusive > 0;
    }
    if (!has_cost)
        return;
    row->parent->left_out++;
    if (row->depth > picking->levels || !passes_search(picker, row) || is_too_costly(picker, row))
        return;
    picker->picking->left_out++;
    row->priority = row->weight = weigh(picker, row);
    if (picker->matched)
        row->priority = (double)picker->matched[row->key] /
                        whole_of((double)metrics_at(picking->metrics, 0)->total);
    if (picker->revealed && row->key <= picker->revealed &&
        picker->revealed < picker->db->subtree_end[row->key])
        row->priority = 3;
    if (100 * row->priority + 1e-9 >= picker->query->threshold)
        heap_push(picker->heap, row);
}

struct cost picked_cost(const struct picking *picking, const struct row *row,
                        const struct amounts *amounts)
{
    const struct database *db = picking->request->db;
    if (!row->members)
        return amounts->of_scope[row->scope];
    struct cost_sum sum = {0};
    for (size_t m = 0; m < row->member_count; m++)
        cost_sum_add(&sum, db, amounts, row->members[m].counted);
    bool callees_stand_beside =
        picking->kind == TREE_TOP_DOWN && kind_at(db, row->key) == SCOPE_LINE;
    if (callees_stand_beside)
        sum.cost.inclusive = sum.cost.exclusive;
    return sum.cost;
}

static void set_members(struct picking *picking, struct row *row, GArray *members)
{
    g_ptr_array_add(picking->member_lists, members);
    row->members = (struct member *)members->data;
    row->member_count = members->len;
}

static void offer_children(struct picker *picker, struct row *parent)
{
    struct picking *picking = picker->picking;
    if (!parent->members)
        set_members(picking, parent, tree_scope_members(picking->request->profile, parent->scope));
    GArray *list =
        tree_child_members(picker->db, picking->kind, parent->members, parent->member_count);
    g_ptr_array_add(picking->member_lists, list);
    picker->members_seen += list->len;
    const struct member *members = (struct member *)list->data;
    for (guint first = 0, end = 0; first < list->len; first = end) {
        struct row *row = row_new(picking, parent);
        row->key = tree_key(picker->db, picking->kind, members[first]);
        row->scope = picker->db->scope_of[members[first].at];
        while (end < list->len && tree_key(picker->db, picking->kind, members[end]) == row->key)
            end++;
        row->members = members + first;
        row->member_count = end - first;
        offer(picker, row);
    }
}

static void offer_functions(struct picker *picker)
{
    struct picking *picking = picker->picking;
    for (uint32_t scope = 0; scope < picker->db->scope_count; scope++) {
        enum scope_kind kind = picker->db->scopes[scope].scope.kind;
        if (kind != SCOPE_FUNCTION && kind != SCOPE_INLINE)
            continue;
        struct row *row = row_new(picking, picking->top);
        row->key = row->scope = scope;
        offer(picker, row);
    }
}

static void search(struct picker *picker)
{
    const struct database *db = picker->db;
    picker->scope_matches = g_malloc(db->scope_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        picker->scope_matches[scope] = scope_matches(db, scope, picker->query->search);
    if (picker->picking->kind != TREE_TOP_DOWN)
        return;
    const struct amounts *amounts = metrics_at(picker->picking->metrics, 0);
    uint64_t *matched = picker->matched = g_new0(uint64_t, db->context_count);
    for (uint32_t context = db->context_count; --context;) {
        if (picker->scope_matches[db->scope_of[context]])
            matched[context] = amounts->of_context[context].inclusive;
        if (matched[context])
            matched[db->parent[context]] += matched[context];
    }
}

static void admit(struct picking *picking, struct row *row)
{
    struct row *parent = row->parent;
    if (!parent->children)
        parent->children = g_ptr_array_new();
    g_ptr_array_add(parent->children, row);
    parent->left_out--;
    picking->left_out--;
}

/* Outside the top-down tree a row's id is its whole path, and each level of the bottom-up tree may
 * sort every context again. */
static bool may_go_on(struct picker *picker, const struct row *row, struct error *error)
{
    enum { FREE_LEVELS = 16, FRAMES_PER_MEMBER = 64 };
    picker->id_frames += picker->picking->kind == TREE_TOP_DOWN ? 0 : row->depth;
    size_t free = MIN(picker->members_seen, (size_t)FREE_LEVELS * picker->db->context_count);
    uint64_t frames = picker->id_frames + FRAMES_PER_MEMBER * (picker->members_seen - free);
    if (frames <= FREE_PATH_FRAMES || picker->has_checked_depth)
        return true;
    picker->has_checked_depth = true;
    return paths_fit(picker->db, frames, error);
}

/* Whoever opens a row in the viewer wants its own children, before the depths of its heaviest. */
static bool pick_heaviest(struct picker *picker, struct error *error)
{
    bool for_viewer = picker->query->audience == FOR_VIEWER;
    size_t limit = (size_t)picker->query->limit;
    size_t at_top = for_viewer ? MIN(limit / 2, picker->heap->len) : 0;
    g_autoptr(GPtrArray) unopened = g_ptr_array_new();
    for (size_t count = 1; count <= limit && picker->heap->len; count++) {
        struct row *row = heap_pop(picker->heap);
        if (!may_go_on(picker, row, error))
            return false;
        admit(picker->picking, row);
        /* Only the viewer needs to know whether a row of the last level has children. */
        if (for_viewer || row->depth < picker->picking->levels)
            g_ptr_array_add(unopened, row);
        while (count >= at_top && unopened->len)
            offer_children(picker, g_ptr_array_remove_index(unopened, unopened->len - 1));
    }
    return true;
}

static void row_free(void *row)
{
    g_clear_pointer(&((struct row *)row)->children, g_ptr_array_unref);
    g_free(row);
}

bool pick_rows(struct picking *picking, struct error *error)
{
    const struct request *request = picking->request;
    const struct query *query = &request->query;
    picking->rows = g_ptr_array_new_with_free_func(row_free);
    picking->member_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    picking->top = row_new(picking, NULL);

    bool is_top_down = picking->kind == TREE_TOP_DOWN;
    const char *under = query->under ? query->under : is_top_down ? "0" : NULL;
    GArray *members =
        under ? tree_row_members(request->profile, picking->kind, under, error) : NULL;
    if (under && !members)
        return false;

    g_autoptr(GPtrArray) heap = g_ptr_array_new();
    struct picker picker = {.picking = picking, .db = request->db, .query = query, .heap = heap};
    if (is_top_down && query->reveal)
        picker.revealed = (uint32_t)g_ascii_strtoull(query->reveal, NULL, 10);
    if (query->search)
        search(&picker);
    if (members) {
        set_members(picking, picking->top, members);
        offer_children(&picker, picking->top);
    } else {
        offer_functions(&picker);
    }
    bool ok = pick_heaviest(&picker, error);
    g_free(picker.scope_matches);
    g_free(picker.matched);
    return ok;
}

void picking_clear(struct picking *picking)
{
    g_clear_pointer(&picking->rows, g_ptr_array_unref);
    g_clear_pointer(&picking->member_lists, g_ptr_array_unref);
}
