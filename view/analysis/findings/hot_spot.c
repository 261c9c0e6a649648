/* Where tuning the program's own code would pay most. */
#include <string.h>

#include "view/analysis/findings/findings.h"
#include "view/render/number_format.h"

/* The scope itself if it is a loop, else the function's loop that has most of its time. */
static const struct loop_facts *main_loop(const struct analysis *analysis)
{
    const struct database *db = analysis->request->db;
    uint32_t hot = analysis->hot.scope;
    if (db->scopes[hot].scope.kind == SCOPE_LOOP)
        return &db->scopes[hot].scope.loop;
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        if (db->scopes[scope].function == hot && db->scopes[scope].scope.kind == SCOPE_LOOP &&
            metric_values_of_scope(analysis->first, scope).exclusive > analysis->hot.amount / 2)
            return &db->scopes[scope].scope.loop;
    return NULL;
}

static const char *describe_loop(const struct analysis *analysis)
{
    const struct view_request *request = analysis->request;
    const struct loop_facts *loop = main_loop(analysis);
    if (!loop || !loop->instructions)
        return "";
    bool is_loop = request->db->scopes[analysis->hot.scope].scope.kind == SCOPE_LOOP;
    const char *width =
        loop->vector_bits ? answer_format(request->answer, "uses %u-bit vectors", loop->vector_bits)
                          : "is not vectorised";
    return answer_format(request->answer, " %s %s; an iteration has %s, %s and %s.",
                         is_loop ? "It" : "Its main loop", width,
                         format_count(loop->instructions, "instruction").text,
                         format_count(loop->flop, "floating-point operation").text,
                         format_count(loop->divisions, "division").text);
}

bool find_hot_spot(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    (void)error;
    const struct view_request *request = analysis->request;
    const struct database *db = request->db;
    const struct metric_values *values = analysis->first;
    uint32_t scope = analysis->hot.scope;
    if (!analysis->hot.amount || analysis_has_few_samples(analysis) ||
        scope_activity(request->profile, scope) != ACTIVITY_COMPUTATION)
        return true;
    double amount = (double)analysis->hot.amount;
    finding->share = amount / (double)values->total;
    finding->context = analysis->hot.context;
    finding->text = answer_format(request->answer, "The hottest code is %s, with %.0f%% of %s.",
                                  analysis_hot_spot_phrase(analysis), 100 * finding->share,
                                  db->metrics[values->metric].metric.name);
    bool says_where = db->scopes[scope].scope.kind == SCOPE_LOOP || scope_is_stripped(db, scope);
    const char *binary = says_where ? "" : basename(db->modules[db->scopes[scope].module].path);
    bool calls_libraries =
        analysis->hot.amount > metric_values_of_scope(values, scope).exclusive * 21 / 20;
    finding->evidence = answer_format(
        request->answer, "It %s%s%stakes %s over all threads%s.%s", *binary ? "is in " : "", binary,
        *binary ? ", and " : "",
        format_number(metric_value(db, values->metric, amount), metric_type(db, values->metric))
            .text,
        calls_libraries ? ", with its calls of system libraries" : "", describe_loop(analysis));
    return true;
}
