/* What changed from one run to another, and where scaling is lost. */
#pragma once

#include "common/util/error.h"
#include "view/diff/merge.h"
#include "view/query/query.h"

/* What the later run should cost, over all its threads: the same as the earlier one, or with weak
 * scaling as much more as it is larger. */
enum scaling { NO_SCALING, STRONG_SCALING, WEAK_SCALING };

struct diff_options {
    enum scaling scaling;
    double factor;      /* by how much the later run is larger; 0 to count its ranks or threads */
    const char *metric; /* NULL for the first one that both runs have */
};

struct comparison;

/* The profiles must outlive it. */
struct comparison *comparison_new(struct profile *const profiles[SIDES],
                                  const struct diff_options *options, struct error *error);
void comparison_free(struct comparison *comparison);
typedef struct comparison Comparison;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* The tables job, runs, findings, functions and rows. Of the query, only the output mode, depth,
 * threshold and limit are used. */
struct answer *comparison_answer(const struct comparison *comparison, const struct query *query);

/* The viewer, with those tables inside. */
GString *comparison_page(const struct comparison *comparison);
