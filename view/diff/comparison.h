/* What the parts of a comparison share. */
#pragma once

#include "view/diff/diff.h"

struct comparison {
    struct profile *profiles[SIDES];
    uint32_t metrics[SIDES];
    enum scaling scaling;
    double factor;
    GArray *places; /* struct place */

    uint32_t threads[SIDES], idle_threads[SIDES];
    double step[SIDES];   /* what one count is worth */
    double sample[SIDES]; /* and one sample; 0 if that is not known */
    double total[SIDES];
    double growth; /* what the earlier run's cost is expected to be multiplied by */
    double whole;  /* the total that changes are shares of */
};

/* Of each run, in seconds or as counted. */
struct pair {
    double of[SIDES];
};

static inline const struct place *place_at(const struct comparison *comparison, uint32_t place)
{
    return &g_array_index(comparison->places, struct place, place);
}

static inline bool is_loop(const struct comparison *comparison, uint32_t place)
{
    return place_at(comparison, place)->frame != place;
}

static inline void pair_add(struct pair *sum, const struct comparison *comparison, uint32_t place)
{
    for (enum side side = BEFORE; side < SIDES; side++)
        sum->of[side] += (double)place_at(comparison, place)->own[side] * comparison->step[side];
}

/* By how much the later run costs more than was expected. */
static inline double change_of(const struct comparison *comparison, struct pair cost)
{
    return cost.of[AFTER] - cost.of[BEFORE] * comparison->growth;
}

/* Fills tables. Names come from the run that a place's context is in. */
struct diff_writer {
    const struct comparison *comparison;
    struct request requests[SIDES];
    struct answer *answer;
    struct query query;
};

struct diff_writer diff_writer_new(const struct comparison *comparison, const struct query *query);
uint32_t scope_of_place(const struct comparison *comparison, uint32_t place);

/* The columns before, after, change and change_fraction. */
void change_columns(const struct diff_writer *writer, struct table *table);
void change_cells(const struct diff_writer *writer, struct table *table, struct pair cost);

/* summary.c: all tables but the last. */
void add_summary(const struct diff_writer *writer);
/* rows.c: the tree. Returns how many rows at its top were left out. */
uint32_t add_rows(const struct diff_writer *writer);
