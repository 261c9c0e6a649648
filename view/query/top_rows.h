/* Selects the heaviest rows of a tree, as many as the row filter accepts. Only those rows and
 * their children are ever computed. */
#pragma once

#include "common/util/error.h"
#include "view/query/metric_columns.h"
#include "view/query/row_filter.h"
#include "view/query/tree.h"

struct row_cost {
    uint32_t column; /* the metric's index in struct metric_columns */
    struct cost cost;
};

struct tree_row {
    struct tree_row *parent;
    GPtrArray *children; /* the selected ones; NULL if there are none */
    uint32_t key, scope, depth;
    uint32_t left_out; /* children that have a cost and were not selected */
    const struct tree_member *members;
    size_t member_count;
    double weight, priority;
    struct row_cost *costs; /* in the metrics where the cost is not 0, in their order */
    uint32_t cost_count;
};

struct top_rows {
    const struct view_request *request;
    const struct metric_columns *metrics;
    enum tree_kind kind;
    bool by_inclusive;
    uint32_t levels;

    struct tree_row *top;               /* the parent of the answer's outermost rows */
    struct row_filter filter;           /* counts the rows that were left out within `levels` */
    GPtrArray *all_rows, *member_lists; /* these own the memory */
};

/* The caller sets the members up to `levels`, and this fills in the rest. */
bool top_rows_select(struct top_rows *rows, struct error *error);

static inline struct cost top_rows_first_cost(const struct tree_row *row)
{
    return row->cost_count && row->costs[0].column == 0 ? row->costs[0].cost : (struct cost){0};
}

void top_rows_clear(struct top_rows *rows);
#define AUTO_TOP_ROWS __attribute__((cleanup(top_rows_clear))) struct top_rows
