/* The change by call path. */
#include <math.h>
#include <stdlib.h>

#include "view/diff/comparison.h"
#include "view/query/columns.h"

/* For each place. */
struct sums {
    struct pair inclusive;
    struct pair exclusive; /* of a function with its loops, or of a loop's own body */
    /* The sizes of all changes in it, so that a gain and a loss do not hide each other. */
    double weight;
    uint32_t left_out;                  /* children */
    uint32_t first_child, next_sibling; /* of those that are shown, heaviest first; 0 ends */
    uint32_t depth;
};

static struct sums *sum_up(const struct comparison *comparison)
{
    struct sums *sums = g_new0(struct sums, comparison->places->len);
    for (uint32_t place = comparison->places->len; place--;) {
        struct sums *own = &sums[place], *parent = &sums[place_at(comparison, place)->parent];
        struct pair cost = {0};
        pair_add(&cost, comparison, place);
        pair_add(&own->inclusive, comparison, place);
        pair_add(&own->exclusive, comparison, place);
        own->weight += fabs(change_of(comparison, cost));
        if (!place)
            break;
        if (is_loop(comparison, place))
            pair_add(&sums[place_at(comparison, place)->frame].exclusive, comparison, place);
        for (enum side side = BEFORE; side < SIDES; side++)
            parent->inclusive.of[side] += own->inclusive.of[side];
        parent->weight += own->weight;
    }
    return sums;
}

/* Of equals the parent comes first, so any number of the heaviest make a tree. */
static int heavier_first(const void *left, const void *right, void *data)
{
    const struct sums *sums = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (sums[a].weight < sums[b].weight) - (sums[a].weight > sums[b].weight)
               ?: (a > b) - (a < b);
}

/* Links the places that are shown. Returns how many are left out. */
static size_t pick(const struct diff_writer *writer, struct sums *sums)
{
    const struct comparison *comparison = writer->comparison;
    const struct query *query = &writer->query;
    g_autoptr(GArray) picked = g_array_new(false, false, sizeof(uint32_t));
    size_t count = 0;
    for (uint32_t place = 1; place < comparison->places->len; place++) {
        struct sums *own = &sums[place], *parent = &sums[place_at(comparison, place)->parent];
        own->depth = parent->depth + 1;
        if (own->inclusive.of[BEFORE] + own->inclusive.of[AFTER] == 0 ||
            (query->depth >= 1 && own->depth > query->depth))
            continue;
        count++;
        parent->left_out++;
        if (own->weight >= query->threshold / 100 * comparison->whole)
            g_array_append_val(picked, place);
    }
    g_array_sort_with_data(picked, heavier_first, sums);
    guint shown = query->limit >= 1 ? (guint)MIN(query->limit, picked->len) : picked->len;
    for (guint i = shown; i--;) {
        uint32_t place = g_array_index(picked, uint32_t, i);
        struct sums *parent = &sums[place_at(comparison, place)->parent];
        sums[place].next_sibling = parent->first_child;
        parent->first_child = place;
        parent->left_out--;
    }
    return count - shown;
}

static void add_columns(const struct diff_writer *writer, struct table *table)
{
    const struct comparison *comparison = writer->comparison;
    enum cell_type type = metric_type(writer->requests[AFTER].db, comparison->metrics[AFTER]);
    TABLE_COLUMNS(table, COLUMN("id", NULL, CELL_TEXT), COLUMN("depth", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("left_out", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("activity", NULL, CELL_INTEGER));
    place_columns(table, "Call path");
    change_columns(writer, table);
    TABLE_COLUMNS(table, COLUMN("exclusive_before", NULL, type),
                  COLUMN("exclusive_after", NULL, type), COLUMN("exclusive_change", NULL, type),
                  COLUMN("exclusive_change_fraction",
                         comparison->scaling == NO_SCALING ? "Own change" : "Own loss",
                         CELL_FRACTION),
                  PATH_COLUMN("path"));
    /* The viewer's order, hot path and flame graph follow the column of this name. */
    if (writer->query.audience == FOR_VIEWER)
        TABLE_COLUMNS(table, (struct column){"inclusive", "All changes", type, comparison->whole,
                                             true, false});
}

static void add_row(const struct diff_writer *writer, struct table *table, const struct sums *sums,
                    uint32_t place)
{
    const struct place *at = place_at(writer->comparison, place);
    const struct request *request = &writer->requests[at->side];
    uint32_t scope = scope_of_place(writer->comparison, place);
    const struct sums *own = &sums[place];
    bool is_step = writer->query.audience == FOR_SCRIPT && !is_loop(writer->comparison, place);
    table_text(table, answer_format(writer->answer, "%u", place));
    table_number(table, own->depth - 1);
    table_number(table, own->left_out);
    table_number(table, request->profile->activity[at->context]);
    place_cells(table, request, scope);
    change_cells(writer, table, own->inclusive);
    change_cells(writer, table, own->exclusive);
    table_text(table, is_step ? scope_name(request, scope) : "");
    if (writer->query.audience == FOR_VIEWER)
        table_number(table, own->weight);
}

uint32_t add_rows(const struct diff_writer *writer)
{
    g_autofree struct sums *sums = sum_up(writer->comparison);
    struct table *table = answer_table(writer->answer, "rows", "By call path", TABLE_ROWS);
    add_columns(writer, table);
    note_left_out(&writer->requests[AFTER], table, pick(writer, sums));
    for (uint32_t place = sums[0].first_child; place;) {
        add_row(writer, table, sums, place);
        uint32_t next = sums[place].first_child;
        for (; !next && place; place = place_at(writer->comparison, place)->parent)
            next = sums[place].next_sibling;
        place = next;
    }
    return sums[0].left_out;
}
