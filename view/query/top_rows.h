/* Picks the rows of a tree that an answer has room for, the heaviest first. Only those and their
 * children are ever looked at. */
#pragma once

#include "common/util/error.h"
#include "view/query/tree.h"

struct row {
    struct row *parent;
    GPtrArray *children; /* those picked, heaviest first; NULL if none */
    uint32_t key, scope, depth;
    uint32_t left_out; /* children that have a cost and were not picked */
    const struct member *members;
    size_t member_count;
    double weight, priority;
    struct cost costs[]; /* for each of the metrics */
};

struct picking {
    const struct request *request;
    const struct metrics *metrics;
    enum tree_kind kind;
    bool by_inclusive;
    uint32_t levels;

    struct row *top;                /* stands above the rows of the answer */
    size_t left_out;                /* in all, within the levels */
    GPtrArray *rows, *member_lists; /* their owners */
};

/* Fills in the second half from the first. */
bool pick_rows(struct picking *picking, struct error *error);
/* A row's cost in any metric. */
struct cost picked_cost(const struct picking *picking, const struct row *row,
                        const struct amounts *amounts);
void picking_clear(struct picking *picking);
#define AUTO_PICKING __attribute__((cleanup(picking_clear))) struct picking
