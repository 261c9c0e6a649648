/* Chooses the rows of a table of counts, which come heaviest first, by the query's search,
 * threshold and limit. */
#pragma once

#include "view/query/counted.h"

/* A row is large enough if any of its amounts is, as a share of `totals`. */
struct count_filter {
    const struct view_request *request;
    struct table *table;
    uint64_t totals[COUNTER_AMOUNTS];
    size_t left_out;
};

/* A NULL name passes any search. */
bool count_filter_accept(struct count_filter *filter, const char *name, const uint64_t *amounts);

/* For rows of struct counted_call. One that names its site is searched by that too. */
struct count_filter count_filter_for_calls(const struct view_request *request, struct table *table,
                                           const GArray *calls);
bool count_filter_accept_call(struct count_filter *filter, const struct counted_call *call,
                              const uint64_t *amounts);

/* Says on the table what was left out, after `remark` unless that is NULL. */
void count_filter_finish(const struct count_filter *filter, const char *remark);
