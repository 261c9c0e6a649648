/* The distribution of tree rows' inclusive cost over the ranks or the threads. */
#include <string.h>

#include "view/query/tree.h"
#include "view/render/render.h"
#include "view/views/registry.h"

/* Each context has a linked list of the rows that its values count towards. The list continues
 * with that of its parent. */
struct spread_link {
    uint32_t row, next;
};
enum { NO_LINK = 0 };

struct spread_state {
    struct database *db;
    uint32_t metric;
    bool over_ranks;
    size_t row_count, width;
    GPtrArray *outermost; /* for each row, its contexts without those that lie inside others */
    uint64_t *amounts;    /* row by row */
    uint32_t *first_link; /* for each context */
    GArray *links;
};

static bool resolve_rows(struct spread_state *state, const struct view_request *request, char **ids,
                         struct error *error)
{
    static const char *const trees[] = {"top-down", "bottom-up", "flat", NULL};
    int kind =
        request->query.tree ? query_choose_word(request->query.tree, trees, "tree", error) : 0;
    g_autoptr(GHashTable) known = tree_cache_new();
    for (size_t row = 0; kind >= 0 && row < state->row_count; row++) {
        g_autoptr(GArray) members =
            tree_row_members_cached(request->profile, kind, ids[row], known, error);
        if (!members)
            return false;
        GArray *contexts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_ptr_array_add(state->outermost, contexts);
        for (guint i = 0, covered_until = 0; i < members->len; i++) {
            uint32_t context = g_array_index(members, struct tree_member, i).counted;
            if (context < covered_until)
                continue;
            covered_until = request->db->subtree_end[context];
            g_array_append_val(contexts, context);
        }
    }
    return kind >= 0;
}

/* Fills in the rows that the database alone can answer, and empties their lists. */
static bool read_rank_rows(struct spread_state *state, struct error *error)
{
    struct database *db = state->db;
    g_autofree uint64_t *amounts = g_new(uint64_t, db->rank_count);
    for (size_t row = 0; row < state->row_count; row++) {
        GArray *contexts = state->outermost->pdata[row];
        for (guint i = contexts->len; i--;) {
            uint32_t context = g_array_index(contexts, uint32_t, i);
            if (!database_has_rank_row(db, state->metric, context))
                continue;
            if (!database_rank_row(db, state->metric, context, amounts, error))
                return false;
            for (uint32_t rank = 0; rank < db->rank_count; rank++)
                state->amounts[row * state->width + rank] += amounts[rank];
            g_array_remove_index_fast(contexts, i);
        }
    }
    return true;
}

static void link_contexts(struct spread_state *state)
{
    const struct database *db = state->db;
    uint32_t *first = state->first_link;
    for (uint32_t row = 0; row < state->row_count; row++) {
        const GArray *contexts = state->outermost->pdata[row];
        for (guint i = 0; i < contexts->len; i++) {
            uint32_t context = g_array_index(contexts, uint32_t, i);
            struct spread_link link = {row, first[context]};
            first[context] = state->links->len;
            g_array_append_val(state->links, link);
        }
    }
    struct spread_link *links = (struct spread_link *)state->links->data;
    for (uint32_t context = 1; context < db->context_count; context++) {
        uint32_t *end = &first[context];
        while (*end != NO_LINK)
            end = &links[*end].next;
        *end = first[db->parent[context]];
    }
}

/* A rank's streams are all on one node, so no two threads add to one amount. */
static bool add_stream(const struct stream_visit *visit, void *data, struct error *error)
{
    const struct spread_state *state = data;
    if (!node_reader_values(visit->reader, visit->stream, visit->scratch, error))
        return false;
    const struct value *values = (const struct value *)visit->scratch->data;
    const struct spread_link *links = (struct spread_link *)state->links->data;
    size_t position = state->over_ranks ? state->db->streams[visit->stream].rank : visit->stream;
    for (size_t i = 0; i < visit->scratch->size / sizeof *values; i++) {
        if (values[i].metric != state->metric)
            continue;
        for (uint32_t at = state->first_link[values[i].context]; at; at = links[at].next)
            state->amounts[links[at].row * state->width + position] += values[i].amount;
    }
    return true;
}

static bool read_node_files(struct spread_state *state, struct error *error)
{
    bool is_needed = false;
    for (size_t row = 0; row < state->row_count; row++)
        is_needed |= ((GArray *)state->outermost->pdata[row])->len > 0;
    if (!is_needed)
        return true;
    g_autofree uint32_t *first_link = g_new0(uint32_t, state->db->context_count);
    g_autoptr(GArray) links = g_array_new(FALSE, TRUE, sizeof(struct spread_link));
    state->first_link = first_link;
    state->links = g_array_set_size(links, NO_LINK + 1);
    link_contexts(state);
    g_autoptr(GArray) streams = selection_streams(state->db, &(struct selection){0}, error);
    return database_visit_streams(state->db, streams, add_stream, state, error);
}

static void add_places(const struct spread_state *state, struct answer *answer)
{
    const struct database *db = state->db;
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < state->width; i++) {
        g_string_append(names, i ? " " : "");
        render_decimal(names, db->ranks[state->over_ranks ? i : db->streams[i].rank].rank, 0);
        if (!state->over_ranks) {
            g_string_append_c(names, '.');
            render_decimal(names, db->streams[i].number, 0);
        }
    }
    record_text(answer_table(answer, "places", NULL, TABLE_RECORD),
                COLUMN("names", NULL, CELL_TEXT), answer_keep(answer, g_string_free(names, FALSE)));
}

static void add_rows(const struct spread_state *state, struct answer *answer, char **ids)
{
    struct table *table = answer_table(answer, "rows", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(table, COLUMN("id", NULL, CELL_TEXT), COLUMN("amounts", NULL, CELL_TEXT));
    for (size_t row = 0; row < state->row_count; row++) {
        GString *amounts = g_string_new(NULL);
        for (size_t i = 0; i < state->width; i++) {
            double amount = (double)state->amounts[row * state->width + i];
            g_string_append(amounts, i ? " " : "");
            render_decimal(amounts, metric_value(state->db, state->metric, amount), 6);
        }
        table_text(table, answer_format(answer, "%s", ids[row]));
        table_text(table, answer_keep(answer, g_string_free(amounts, FALSE)));
    }
}

bool view_spread(struct view_request *request, struct error *error)
{
    enum { MAX_VALUES = 1 << 24 };
    static const char *const overs[] = {"ranks", "threads", NULL};
    const struct query *query = &request->query;
    struct database *db = request->db;
    int over = query->over ? query_choose_word(query->over, overs, "spread over", error) : 0;
    if (over < 0)
        return false;
    size_t width = over == 0 ? db->rank_count : db->stream_count;
    g_auto(GStrv) ids = g_strsplit(query->at ? query->at : "0", ",", -1);
    size_t row_count = MIN(g_strv_length(ids), MAX_VALUES / (width + 1) + 1);
    g_autoptr(GPtrArray) outermost = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree uint64_t *amounts = g_new0(uint64_t, row_count * width + 1);
    struct spread_state state = {db,        request->metric, over == 0, row_count, width,
                                 outermost, amounts,         NULL,      NULL};
    if (!resolve_rows(&state, request, ids, error) ||
        (state.over_ranks && !read_rank_rows(&state, error)) || !read_node_files(&state, error))
        return false;
    add_rows(&state, request->answer, ids);
    add_places(&state, request->answer);
    return true;
}
