/* The row filter for a table of counts, whose rows have several amounts. A row reaches the
 * threshold if any of its amounts does. */
#pragma once

#include "view/query/counted.h"
#include "view/query/row_filter.h"

struct count_filter {
    const struct view_request *request;
    struct table *table;
    struct row_filter rows;
    double totals[COUNTER_AMOUNTS]; /* of each amount, over all rows */
};

/* The caller fills in the totals. */
struct count_filter count_filter_new(const struct view_request *request, struct table *table);
/* With the totals of an array of struct counted_call. */
struct count_filter count_filter_for_calls(const struct view_request *request, struct table *table,
                                           const GArray *calls);

/* Whether a row is shown. A NULL name matches any search. */
bool count_filter_accept(struct count_filter *filter, const char *name, const double *amounts);
/* The same for a row that shows a call site, which the search can match too. */
bool count_filter_accept_call(struct count_filter *filter, const struct counted_call *call,
                              const double *amounts);

/* Writes the table's note: `remark`, unless that is NULL, and what was left out. */
void count_filter_finish(const struct count_filter *filter, const char *remark);
