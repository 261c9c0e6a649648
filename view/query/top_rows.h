/* Selects the heaviest rows of a tree, as many as the row filter accepts. Only those rows and
 * their children are ever computed. */
#pragma once

#include "common/util/error.h"
#include "view/query/metric_columns.h"
#include "view/query/row_filter.h"
#include "view/query/tree.h"

struct tree_row {
    struct tree_row *parent;
    GPtrArray *children; /* the selected ones; NULL if there are none */
    uint32_t key, scope, depth;
    uint32_t left_out; /* children that have a cost and were not selected */
    const struct tree_member *members;
    size_t member_count;
    double weight, priority;
    struct cost cost; /* in the first metric */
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
/* A row's cost in any metric. */
struct cost top_rows_cost(const struct top_rows *rows, const struct tree_row *row,
                          const struct metric_values *values);
void top_rows_clear(struct top_rows *rows);
#define AUTO_TOP_ROWS __attribute__((cleanup(top_rows_clear))) struct top_rows
