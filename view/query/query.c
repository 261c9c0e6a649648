#include "view/query/query.h"

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "common/util/error.h"
#include "common/util/text.h"

#define AT(member) offsetof(struct query, member)
const struct query_parameter query_parameters[] = {
    {"view", AT(view), 0, "VIEW", NULL},
    {"metric", AT(metric), 0, "EVENT", "Show this event alone"},
    {"ranks", AT(selection.ranks), 0, "LIST", "Count only these ranks, such as 0-3,8"},
    {"threads", AT(selection.threads), 0, "LIST", "Count only these threads; 0 is the main one"},
    {"from", AT(selection.from), 1e9, "SECONDS", "Count only from this time on the time line"},
    {"to", AT(selection.to), 1e9, "SECONDS", "Count only up to this time"},
    {"depth", AT(depth), 1e9, "N", "Show N levels of a tree"},
    {"threshold", AT(threshold), 100, "PERCENT", "Leave out rows below this; 0.5 for text"},
    {"limit", AT(limit), 1e9, "N", "Show the N heaviest rows"},
    {"sort", AT(sort), 0, "inclusive|exclusive", "The cost to order by"},
    {"search", AT(search), 0, "TEXT", "Show only what has this in its name"},
    {"under", AT(under), 0, "ID", "Show only what is beneath this row of a tree"},
    {"file", AT(file), 0, "NAME", "The file that the source view shows"},
    {"reveal", AT(reveal), 0, NULL, NULL},
    {"tree", AT(tree), 0, NULL, NULL},
    {"at", AT(at), 0, NULL, NULL},
    {"over", AT(over), 0, NULL, NULL},
    {"width", AT(width), 8192, NULL, NULL},
};
const size_t query_parameter_count = G_N_ELEMENTS(query_parameters);

int query_choose_word(const char *word, const char *const *choices, const char *what,
                      struct error *error)
{
    struct nearest_word nearest = {.typed = word};
    for (int i = 0; choices[i]; i++) {
        if (text_same_word(word, choices[i]))
            return i;
        nearest_word_offer(&nearest, choices[i]);
    }
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    error_set(error, EINVAL, "there is no %s '%s'; the nearest is '%s' (of %s)", what, word,
              nearest.best, all);
    return -1;
}

/* What may follow the number. NULL for a count, which must be whole. */
static const char *unit_of(const struct query_parameter *parameter)
{
    if (parameter->offset == AT(selection.from) || parameter->offset == AT(selection.to))
        return "s";
    return parameter->offset == AT(threshold) ? "%" : NULL;
}

static bool set_number(double *field, const struct query_parameter *parameter, const char *value,
                       struct error *error)
{
    char *end;
    double number = g_ascii_strtod(value, &end);
    const char *unit = unit_of(parameter);
    bool is_well_formed = unit ? !*end || g_str_equal(end, unit) : !*end && number == floor(number);
    if (end == value || !is_well_formed || !(number >= 0 && number <= parameter->most))
        return error_set(error, EINVAL, "%s takes a number from 0 to %.0f%s, not '%s'",
                         parameter->name, parameter->most,
                         unit ? "" : " without a fraction or a unit", value);
    /* A zero that was asked for differs from none at all. */
    *field = number ? number : DBL_MIN;
    return true;
}

bool query_set(struct query *query, const char *name, const char *value, struct error *error)
{
    for (const struct query_parameter *at = query_parameters;
         at < query_parameters + query_parameter_count; at++) {
        void *field = (char *)query + at->offset;
        if (strcmp(at->name, name) != 0)
            continue;
        if (at->most)
            return set_number(field, at, value, error);
        *(const char **)field = *value ? value : NULL;
        return true;
    }
    return error_set(error, EINVAL, "a query has no parameter '%s'", name);
}

static const struct view *find_view(const char *name, struct error *error)
{
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (const struct view *view = view_registry; view < view_registry + view_count; view++) {
        if (!name || text_same_word(name, view->name))
            return view;
        if (view->help)
            g_ptr_array_add(listed, (char *)view->name);
    }
    g_ptr_array_add(listed, NULL);
    query_choose_word(name, (const char **)listed->pdata, "view", error);
    return NULL;
}

bool query_check(const struct query *query, struct error *error)
{
    return find_view(query->view, error) != NULL;
}

int query_find_metric(const struct database *db, const char *name, struct error *error)
{
    if (!name)
        return 0;
    g_autofree const char **names = g_new0(const char *, db->metric_count + 1);
    for (uint32_t i = 0; i < db->metric_count; i++)
        names[i] = db->metrics[i].metric.name;
    int found = query_choose_word(name, names, "event in this result called", NULL);
    for (uint32_t i = 0; found < 0 && i < db->metric_count; i++)
        if (text_same_word(name, db->metrics[i].metric.asked_for))
            found = (int)i;
    return found < 0 ? query_choose_word(name, names, "event in this result called", error) : found;
}

static bool apply_defaults(struct view_request *request, struct error *error)
{
    enum { VIEWER_ROWS = 1500 };
    const struct database *db = request->db;
    struct query *query = &request->query;
    request->has_default_threshold = query->output_mode == OUTPUT_TERMINAL && !query->threshold &&
                                     !query->search && !query->limit;
    if (request->has_default_threshold)
        query->threshold = 0.5;
    if (query->limit < 1)
        query->limit = query->output_mode == OUTPUT_VIEWER ? VIEWER_ROWS : UINT32_MAX;

    struct selection *selection = &query->selection;
    if (selection->from && !selection->to)
        selection->to = seconds_of((double)db->duration);
    if (selection->to && selection->from >= selection->to)
        return error_set(error, EINVAL, "there is no time from %g s to %g s; the run took %g s",
                         selection->from, selection->to, seconds_of((double)db->duration));
    return true;
}

struct answer *query_answer(struct profile *profile, const struct query *query, struct error *error)
{
    struct database *db = profile->db;
    if (!db->metric_count || !db->context_count) {
        error_set(error, ENODATA, "%s holds no measurements", result_path(db->result));
        return NULL;
    }
    const struct view *view = find_view(query->view, error);
    int metric = view ? query_find_metric(db, query->metric, error) : -1;
    if (metric < 0)
        return NULL;
    g_autoptr(Answer) answer = answer_new();
    struct view_request request = {profile, db, *query, metric, .answer = answer};
    if (!apply_defaults(&request, error) || !view->answer(&request, error))
        return NULL;
    return g_steal_pointer(&answer);
}
