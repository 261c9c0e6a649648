/* How tables and sentences name a function, loop or line. The text belongs to the request's answer
 * or to the database. */
#pragma once

#include "view/query/query.h"

/* "solve", "loop at solve.c:212", "solve.c:214". */
const char *scope_name(const struct view_request *request, uint32_t scope);
/* The same, without long template arguments and with the standard spelling of an MPI call. */
const char *scope_label(const struct view_request *request, uint32_t scope);

/* For a sentence: "the loop at solve.c:212 in solve". */
const char *scope_phrase(const struct view_request *request, uint32_t scope);

/* For a scope in stripped code, " under solve": the nearest function above `context` that has a
 * name. For any other scope, "". */
const char *scope_caller_phrase(const struct view_request *request, uint32_t scope,
                                uint32_t context);

/* "solve.c:212", or else the binary's name. */
const char *scope_location(const struct view_request *request, uint32_t scope);

/* The columns that name a scope, from "kind" to "label", and one row's cells in them. */
void scope_columns_add(struct table *table, const char *title);
void scope_columns_add_cells(struct table *table, const struct view_request *request,
                             uint32_t scope);
