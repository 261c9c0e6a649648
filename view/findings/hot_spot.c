/* Where tuning the program's own code would pay most. */
#include "view/columns.h"
#include "view/findings.h"
#include "view/words.h"

static const char *describe_loop(struct answer *answer, const struct loop_facts *loop)
{
    if (!loop->instructions)
        return "";
    const char *width = loop->vector_bits
                            ? answer_format(answer, "uses %u-bit vectors", loop->vector_bits)
                            : "is not vectorised";
    return answer_format(answer, " It %s; an iteration has %s, %s and %s.", width,
                         count_of(loop->instructions, "instruction").text,
                         count_of(loop->flop, "floating-point operation").text,
                         count_of(loop->divisions, "division").text);
}

bool find_hot_spot(const struct analysis *analysis, struct finding *finding, GError **error)
{
    (void)error;
    const struct request *request = analysis->request;
    const struct database *db = request->db;
    const struct amounts *amounts = analysis->first;
    uint32_t scope = analysis->hot.scope;
    if (!analysis->hot.amount || is_guess(analysis) ||
        scope_activity(request->profile, scope) != ACTIVITY_COMPUTATION)
        return true;
    double amount = (double)analysis->hot.amount;
    finding->share = amount / (double)amounts->total;
    finding->context = analysis->hot.context;
    finding->text = answer_format(request->answer, "The hottest code is %s, with %.0f%% of %s.",
                                  scope_phrase(request, scope), 100 * finding->share,
                                  db->metrics[amounts->metric].metric.name);
    finding->evidence = answer_format(
        request->answer,
        "It takes %s over all threads, with its calls of system libraries but no others.%s",
        in_words(metric_value(db, amounts->metric, amount), metric_type(db, amounts->metric)).text,
        describe_loop(request->answer, &db->scopes[scope].scope.loop));
    return true;
}
