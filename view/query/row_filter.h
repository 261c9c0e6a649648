/* Decides which rows a table shows, by the query's search, threshold and limit. Every view and
 * `diff` filter through this. A view first drops the rows that do not match the search, and then
 * passes the others to row_filter_accept(), the heaviest first. */
#pragma once

#include "view/query/query.h"

struct row_filter {
    const char *search; /* NULL matches everything */
    double threshold;   /* in percent */
    size_t limit;
    size_t accepted, left_out;
};

struct row_filter row_filter_new(const struct query *query);

bool row_filter_matches(const struct row_filter *filter, const char *text);
/* A function matches by its name, and a loop by its function's or its file's. A line never does. */
bool row_filter_matches_scope(const struct row_filter *filter, const struct database *db,
                              uint32_t scope);

/* Whether `value` reaches the threshold, as a share of `total`. */
bool row_filter_is_large(const struct row_filter *filter, double value, double total);

static inline bool row_filter_has_room(const struct row_filter *filter)
{
    return filter->accepted < filter->limit;
}

/* Returns whether a row is shown, and counts it as accepted or as left out. */
bool row_filter_accept(struct row_filter *filter, bool is_large);

/* If rows were left out, the table's note says how many, and how to get them. */
void row_filter_add_note(const struct row_filter *filter, const struct view_request *request,
                         struct table *table);

/* The scopes of the kinds in the mask (1 << kind) that the query's filter accepts, as uint32_t,
 * heaviest first. Adds the note to `table`, unless that is NULL. */
GArray *row_filter_scopes(const struct view_request *request, const struct metric_values *values,
                          unsigned kinds, bool by_inclusive, struct table *table);
