#include "view/query/query.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "common/util/error.h"
#include "common/util/text.h"

#define AT(member) offsetof(struct query, member)
const struct query_parameter query_parameters[] = {
    {"view", AT(view), 0, NULL, "VIEW", NULL},
    {"metric", AT(metric), 0, NULL, "METRIC", "Show this metric alone, such as CPUTIME"},
    {"ranks", AT(selection.ranks), 0, NULL, "LIST", "Count only these ranks, such as 0-3,8"},
    {"threads", AT(selection.threads), 0, NULL, "LIST",
     "Count only these threads; 0 is the main one"},
    {"from", AT(selection.from), 1e9, "s", "SECONDS", "Count only from this time on the timeline"},
    {"to", AT(selection.to), 1e9, "s", "SECONDS", "Count only up to this time"},
    {"depth", AT(depth), 1e9, NULL, "N", "Show N levels of a tree"},
    {"threshold", AT(threshold), 100, "%", "PERCENT", "Leave out rows below this; 0.5 for text"},
    {"limit", AT(limit), 1e9, NULL, "N", "Show the N heaviest rows"},
    {"sort", AT(sort), 0, NULL, "inclusive|exclusive", "The cost to order by"},
    {"search", AT(search), 0, NULL, "TEXT", "Show only what has this in its name"},
    {"under", AT(under), 0, NULL, "ID", "Show only what is beneath this row of a tree"},
    {"file", AT(file), 0, NULL, "NAME", "The file that the source view shows"},
    {"reveal", AT(reveal), 0, NULL, NULL, NULL},
    {"tree", AT(tree), 0, NULL, NULL, NULL},
    {"at", AT(at), 0, NULL, NULL, NULL},
    {"over", AT(over), 0, NULL, NULL, NULL},
    {"width", AT(width), 8192, NULL, NULL, NULL},
};
const size_t query_parameter_count = G_N_ELEMENTS(query_parameters);
G_STATIC_ASSERT(G_N_ELEMENTS(query_parameters) <= 32); /* the bits of query.given */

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

static bool set_number(double *field, const struct query_parameter *parameter, const char *value,
                       struct error *error)
{
    char *end;
    double number = g_ascii_strtod(value, &end);
    const char *unit = parameter->unit;
    bool is_well_formed = unit ? !*end || g_str_equal(end, unit) : !*end && number == floor(number);
    if (end == value || !is_well_formed || !(number >= 0 && number <= parameter->max))
        return error_set(error, EINVAL, "%s takes a number from 0 to %.0f%s, not '%s'",
                         parameter->name, parameter->max,
                         unit ? "" : " without a fraction or a unit", value);
    *field = fabs(number); /* not -0 */
    return true;
}

bool query_set(struct query *query, const char *name, const char *value, struct error *error)
{
    for (const struct query_parameter *at = query_parameters;
         at < query_parameters + query_parameter_count; at++) {
        void *field = (char *)query + at->offset;
        if (strcmp(at->name, name) != 0)
            continue;
        query->given |= 1U << (at - query_parameters);
        if (at->max)
            return set_number(field, at, value, error);
        *(const char **)field = *value ? value : NULL;
        return true;
    }
    return error_set(error, EINVAL, "a query has no parameter '%s'", name);
}

bool query_has(const struct query *query, const char *name)
{
    for (size_t i = 0; i < query_parameter_count; i++)
        if (strcmp(query_parameters[i].name, name) == 0)
            return query->given >> i & 1;
    return false;
}

int query_sorts_by_inclusive(const struct query *query, struct error *error)
{
    static const char *const orders[] = {"exclusive", "inclusive", NULL};
    return query->sort ? query_choose_word(query->sort, orders, "order", error) : 0;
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
    int found = query_choose_word(name, names, "metric in this result called", NULL);
    for (uint32_t i = 0; found < 0 && i < db->metric_count; i++)
        if (text_same_word(name, db->metrics[i].metric.asked_for))
            found = (int)i;
    return found < 0 ? query_choose_word(name, names, "metric in this result called", error)
                     : found;
}

static bool apply_defaults(struct view_request *request, struct error *error)
{
    enum { VIEWER_ROWS = 1500 };
    const struct database *db = request->db;
    struct query *query = &request->query;
    request->has_default_threshold = query->output_mode == OUTPUT_TERMINAL &&
                                     !query_has(query, "threshold") && !query_has(query, "limit") &&
                                     !query->search;
    if (request->has_default_threshold)
        query->threshold = 0.5;
    if (query->limit < 1)
        query->limit = query->output_mode == OUTPUT_VIEWER ? VIEWER_ROWS : UINT32_MAX;

    struct selection *selection = &query->selection;
    if (query_has(query, "from") && !query_has(query, "to"))
        selection->to = seconds_of((double)db->duration);
    if ((selection->to || query_has(query, "to")) && selection->from >= selection->to)
        return error_set(error, EINVAL, "there is no time from %g s to %g s; the run took %g s",
                         selection->from, selection->to, seconds_of((double)db->duration));
    if (selection->to && !query->metric)
        request->metric = profile_timeline_metric(db);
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
