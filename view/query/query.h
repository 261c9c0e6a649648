/* A query to a view. `report`, the server and the snapshot all use the same parameters. */
#pragma once

#include "common/util/error.h"
#include "view/query/metric_reader.h"

enum output_mode { OUTPUT_TERMINAL, OUTPUT_SCRIPT, OUTPUT_VIEWER };

/* A parameter that was not given is NULL or 0. The query does not own its strings. */
struct query {
    enum output_mode output_mode;
    const char *view, *metric, *sort, *search;
    struct selection selection;
    double depth, threshold, limit;
    const char *under, *reveal; /* rows of a tree, by id */
    const char *tree, *at;      /* the spread view's kind of tree, and its rows' ids */
    const char *over;
    const char *file;
    double width;
    uint32_t given; /* query_set() sets a bit for each parameter; see query_has() */
};

extern const struct query_parameter {
    const char *name;
    size_t offset;
    double max;              /* 0 for text */
    const char *unit;        /* may follow the number; NULL for a whole number, and for text */
    const char *placeholder; /* NULL for the last parameters, which only the viewer uses */
    const char *help;
} query_parameters[];
extern const size_t query_parameter_count;

bool query_set(struct query *query, const char *name, const char *value, struct error *error);

/* Whether query_set() set this parameter, which tells a 0 that was asked for from a default. */
bool query_has(const struct query *query, const char *name);

/* 1 if the query sorts by inclusive cost, 0 if by exclusive cost, and -1 after an error. */
int query_sorts_by_inclusive(const struct query *query, struct error *error);

/* The checks that need no result, so that a mistake is reported before one is opened or
 * finished. */
bool query_check(const struct query *query, struct error *error);

/* What a view is given, and the answer that it fills. */
struct view_request {
    struct profile *profile;
    struct database *db;
    struct query query; /* with the defaults of its output mode */
    uint32_t metric;    /* the one asked for; else the first, or for an interval the timeline's */
    struct answer *answer;
    bool has_default_threshold; /* text output, without a threshold, limit or search */
};

extern const struct view {
    const char *name;
    const char *tab; /* its title in the viewer; NULL if it has no page of its own */
    bool (*answer)(struct view_request *request, struct error *error);
    const char *help;                               /* NULL if only the viewer uses it */
    bool (*applies)(const struct profile *profile); /* NULL if it always does */
} view_registry[];
extern const size_t view_count;

static inline bool view_has_tab(const struct view *view, const struct profile *profile)
{
    return view->tab && (!view->applies || view->applies(profile));
}

struct answer *query_answer(struct profile *profile, const struct query *query,
                            struct error *error);

/* Finds a metric by its name, or by that of the event that it replaced. Returns 0 for NULL, and
 * -1 after an error. */
int query_find_metric(const struct database *db, const char *name, struct error *error);

/* The index of `word` in a list that ends with NULL; else -1, with the nearest in the error. */
int query_choose_word(const char *word, const char *const *choices, const char *what,
                      struct error *error);
