/* The state that the files of this folder share. */
#pragma once

#include "view/diff/diff.h"

struct comparison {
    struct profile *profiles[SIDES];
    uint32_t metrics[SIDES];
    enum scaling scaling;
    double factor;
    GArray *nodes; /* struct diff_node */

    uint32_t threads[SIDES], idle_threads[SIDES];
    double step[SIDES];   /* one count, in the metric's unit */
    double sample[SIDES]; /* one sample, in that unit; 0 if unknown */
    double total[SIDES];
    double growth; /* the expected ratio of the later run's cost to the earlier's */
    double whole;  /* the total that changes are shares of */
};

/* A cost in each run, in the metric's unit. */
struct diff_cost {
    double of[SIDES];
};

static inline const struct diff_node *diff_node_at(const struct comparison *comparison,
                                                   uint32_t node)
{
    return &g_array_index(comparison->nodes, struct diff_node, node);
}

static inline bool diff_node_is_loop(const struct comparison *comparison, uint32_t node)
{
    return diff_node_at(comparison, node)->frame != node;
}

static inline void diff_cost_add(struct diff_cost *sum, const struct comparison *comparison,
                                 uint32_t node)
{
    for (enum side side = BEFORE; side < SIDES; side++)
        sum->of[side] += (double)diff_node_at(comparison, node)->own[side] * comparison->step[side];
}

/* By how much the later run costs more than was expected. */
static inline double diff_change(const struct comparison *comparison, struct diff_cost cost)
{
    return cost.of[AFTER] - cost.of[BEFORE] * comparison->growth;
}

/* Fills the tables. A node's names come from the run that has its `context`. */
struct diff_writer {
    const struct comparison *comparison;
    struct view_request requests[SIDES];
    struct answer *answer;
    struct query query;
};

struct diff_writer diff_writer_new(const struct comparison *comparison, const struct query *query);
uint32_t diff_node_scope(const struct comparison *comparison, uint32_t node);

/* The columns before, after, change and change_fraction. */
void diff_change_columns(const struct diff_writer *writer, struct table *table);
void diff_change_cells(const struct diff_writer *writer, struct table *table,
                       struct diff_cost cost);

/* summary.c: the tables job, runs, findings and functions. */
void diff_add_summary(const struct diff_writer *writer);
/* rows.c: the tree. Returns how many rows at its top were left out. */
uint32_t diff_add_rows(const struct diff_writer *writer);
