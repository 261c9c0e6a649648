#include "view/analysis.h"

#include "view/calls.h"
#include "view/columns.h"
#include "view/words.h"

uint32_t hot_spot(const struct analysis *analysis)
{
    const struct profile *profile = analysis->request->profile;
    const struct database *db = profile->db;
    const struct cost *costs = analysis->first->of_scope;
    uint32_t none = db->scope_of[ROOT_CONTEXT], function = none, loop = none;
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        const struct scope *at = &db->scopes[scope].scope;
        if (!costs[scope].exclusive ||
            profile->activity[profile->instances[profile->first_instance[scope]]] == ACTIVITY_MPI)
            continue;
        uint32_t *best = at->kind == SCOPE_FUNCTION || at->kind == SCOPE_INLINE ? &function
                         : at->kind == SCOPE_LOOP && at->line                   ? &loop
                                                                                : NULL;
        if (best && (*best == none || costs[scope].exclusive > costs[*best].exclusive))
            *best = scope;
    }
    return loop != none && costs[loop].exclusive >= costs[function].exclusive / 2 ? loop : function;
}

static double percent_of(const struct amounts *amounts, uint64_t amount)
{
    return 100 * (double)amount / whole_of((double)amounts->total);
}

const char *headline(const struct analysis *analysis)
{
    const struct request *request = analysis->request;
    const struct database *db = request->db;
    const struct amounts *amounts = analysis->first;
    g_autoptr(GPtrArray) clauses = g_ptr_array_new_with_free_func(g_free);

    uint32_t hot = hot_spot(analysis);
    if (hot != db->scope_of[ROOT_CONTEXT]) {
        const char *of_what = amounts == analysis->time
                                  ? ""
                                  : answer_format(request->answer, " of %s",
                                                  db->metrics[amounts->metric].metric.name);
        g_ptr_array_add(
            clauses, g_strdup_printf("%.0f%%%s in %s%.100s",
                                     percent_of(amounts, amounts->of_scope[hot].exclusive), of_what,
                                     db->scopes[hot].scope.kind == SCOPE_LOOP ? "the " : "",
                                     scope_label(request, hot)));
    }
    g_autoptr(GArray) calls = call_sites(request, amounts, ACTIVITY_MPI, false);
    const struct call_site *call = (struct call_site *)calls->data;
    if (calls->len && percent_of(amounts, call->amount) >= 5)
        g_ptr_array_add(clauses, g_strdup_printf("%.0f%% %s %s", percent_of(amounts, call->amount),
                                                 is_mpi_set_up(call->call) ? "in" : "waiting in",
                                                 call->call));
    const struct clocks *clocks = &analysis->main_clocks;
    if (clocks->blocked > 0.25 * clocks->wall && !is_wall_clock(db, amounts->metric))
        g_ptr_array_add(clauses, g_strdup_printf("off the CPU for %.0f%% of the run",
                                                 100 * clocks->blocked / clocks->wall));
    if (!amounts->total)
        g_ptr_array_insert(clauses, 0, g_strdup("Nothing was sampled"));

    g_ptr_array_add(clauses, NULL);
    g_autofree char *joined = g_strjoinv("; ", (char **)clauses->pdata);
    g_autofree char *valid = g_utf8_make_valid(joined, -1);
    return answer_format(request->answer, "%s, %s.%s%s%s", count_of(db->rank_count, "rank").text,
                         in_words(seconds_of((double)db->duration), CELL_SECONDS).text,
                         *valid ? " " : "", valid, *valid ? "." : "");
}
