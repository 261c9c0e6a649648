/* The change by call path. */
#include <math.h>
#include <stdlib.h>

#include "view/diff/comparison.h"
#include "view/query/row_filter.h"
#include "view/query/scope_names.h"

/* For each node. */
struct diff_sums {
    struct diff_cost inclusive;
    struct diff_cost exclusive; /* of a function with its loops, or of a loop's own body */
    /* The sizes of all changes in it, so that a gain and a loss do not hide each other. */
    double weight;
    uint32_t left_out;                  /* children */
    uint32_t first_child, next_sibling; /* of those that are shown, heaviest first; 0 ends */
    uint32_t depth;
};

static struct diff_sums *sum_up(const struct comparison *comparison)
{
    struct diff_sums *sums = g_new0(struct diff_sums, comparison->nodes->len);
    for (uint32_t node = comparison->nodes->len; node--;) {
        struct diff_sums *own = &sums[node],
                         *parent = &sums[diff_node_at(comparison, node)->parent];
        struct diff_cost cost = {0};
        diff_cost_add(&cost, comparison, node);
        diff_cost_add(&own->inclusive, comparison, node);
        diff_cost_add(&own->exclusive, comparison, node);
        own->weight += fabs(diff_change(comparison, cost));
        if (!node)
            break;
        if (diff_node_is_loop(comparison, node))
            diff_cost_add(&sums[diff_node_at(comparison, node)->frame].exclusive, comparison, node);
        for (enum side side = BEFORE; side < SIDES; side++)
            parent->inclusive.of[side] += own->inclusive.of[side];
        parent->weight += own->weight;
    }
    return sums;
}

/* Among equal weights a parent sorts first, so every prefix of the order is a connected tree. */
static int heavier_first(const void *left, const void *right, void *data)
{
    const struct diff_sums *sums = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (sums[a].weight < sums[b].weight) - (sums[a].weight > sums[b].weight)
               ?: (a > b) - (a < b);
}

/* Links the nodes that are shown through first_child and next_sibling. */
static void select_rows(const struct diff_writer *writer, struct diff_sums *sums,
                        struct row_filter *filter)
{
    const struct comparison *comparison = writer->comparison;
    const struct query *query = &writer->query;
    g_autoptr(GArray) selected = g_array_new(false, false, sizeof(uint32_t));

    for (uint32_t node = 1; node < comparison->nodes->len; node++) {
        struct diff_sums *own = &sums[node],
                         *parent = &sums[diff_node_at(comparison, node)->parent];
        own->depth = parent->depth + 1;
        if (own->inclusive.of[BEFORE] + own->inclusive.of[AFTER] == 0 ||
            (query->depth >= 1 && own->depth > query->depth))
            continue;

        parent->left_out++;
        if (row_filter_is_large(filter, own->weight, comparison->whole))
            g_array_append_val(selected, node);
        else
            filter->left_out++;
    }
    g_array_sort_with_data(selected, heavier_first, sums);
    for (guint i = 0; i < selected->len; i++)
        row_filter_accept(filter, true);
    for (size_t i = filter->accepted; i--;) {
        uint32_t node = g_array_index(selected, uint32_t, i);
        struct diff_sums *parent = &sums[diff_node_at(comparison, node)->parent];
        sums[node].next_sibling = parent->first_child;
        parent->first_child = node;
        parent->left_out--;
    }
}

static void add_columns(const struct diff_writer *writer, struct table *table)
{
    const struct comparison *comparison = writer->comparison;
    enum cell_type type = metric_type(writer->requests[AFTER].db, comparison->metrics[AFTER]);
    TABLE_COLUMNS(table, COLUMN("id", NULL, CELL_TEXT), COLUMN("depth", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("left_out", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("activity", NULL, CELL_INTEGER));
    scope_columns_add(table, "Call path");
    diff_change_columns(writer, table);
    TABLE_COLUMNS(table, COLUMN("exclusive_before", NULL, type),
                  COLUMN("exclusive_after", NULL, type), COLUMN("exclusive_change", NULL, type),
                  COLUMN("exclusive_change_fraction",
                         comparison->scaling == NO_SCALING ? "Own change" : "Own loss",
                         CELL_FRACTION),
                  PATH_COLUMN("path"));
    /* The viewer's order, hot path and flame graph follow the column of this name. */
    if (writer->query.output_mode == OUTPUT_VIEWER)
        TABLE_COLUMNS(table, (struct column){"inclusive", "All changes", type, comparison->whole,
                                             true, false});
}

static void add_row(const struct diff_writer *writer, struct table *table,
                    const struct diff_sums *sums, uint32_t node)
{
    const struct diff_node *at = diff_node_at(writer->comparison, node);
    const struct view_request *request = &writer->requests[at->side];
    uint32_t scope = diff_node_scope(writer->comparison, node);
    const struct diff_sums *own = &sums[node];
    bool is_step =
        writer->query.output_mode == OUTPUT_SCRIPT && !diff_node_is_loop(writer->comparison, node);
    table_text(table, answer_format(writer->answer, "%u", node));
    table_number(table, own->depth - 1);
    table_number(table, own->left_out);
    table_number(table, request->profile->activity[at->context]);
    scope_columns_add_cells(table, request, scope);
    diff_change_cells(writer, table, own->inclusive);
    diff_change_cells(writer, table, own->exclusive);
    table_text(table, is_step ? scope_name(request, scope) : "");
    if (writer->query.output_mode == OUTPUT_VIEWER)
        table_number(table, own->weight);
}

uint32_t diff_add_rows(const struct diff_writer *writer)
{
    g_autofree struct diff_sums *sums = sum_up(writer->comparison);
    struct table *table = answer_table(writer->answer, "rows", "By call path", TABLE_ROWS);
    add_columns(writer, table);
    struct row_filter filter = row_filter_new(&writer->query);
    select_rows(writer, sums, &filter);
    row_filter_add_note(&filter, &writer->requests[AFTER], table);
    for (uint32_t node = sums[0].first_child; node;) {
        add_row(writer, table, sums, node);
        uint32_t next = sums[node].first_child;
        for (; !next && node; node = diff_node_at(writer->comparison, node)->parent)
            next = sums[node].next_sibling;
        node = next;
    }
    return sums[0].left_out;
}
