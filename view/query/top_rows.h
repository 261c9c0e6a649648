/* Picks the rows of a tree that an answer has room for, the heaviest first. Only those and their
 * children are ever looked at. */
#pragma once

#include "common/util/error.h"
#include "view/query/metric_columns.h"
#include "view/query/row_filter.h"
#include "view/query/tree.h"

struct tree_row {
    struct tree_row *parent;
    GPtrArray *children; /* those picked, heaviest first; NULL if none */
    uint32_t key, scope, depth;
    uint32_t left_out; /* children that have a cost and were not picked */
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

    struct tree_row *top;               /* stands above the rows of the answer */
    struct row_filter filter;           /* counts the rows that were left out within `levels` */
    GPtrArray *all_rows, *member_lists; /* their owners */
};

/* Fills in the second half from the first. */
bool top_rows_select(struct top_rows *rows, struct error *error);
/* A row's cost in any metric. */
struct cost top_rows_cost(const struct top_rows *rows, const struct tree_row *row,
                          const struct metric_values *values);
void top_rows_clear(struct top_rows *rows);
#define AUTO_TOP_ROWS __attribute__((cleanup(top_rows_clear))) struct top_rows
