#include "view/analysis/analysis.h"

#include <string.h>

#include "view/query/calls.h"
#include "view/query/scope_names.h"
#include "view/render/number_format.h"

enum { NOTABLE_PERCENT = 5 };

static struct metric_values *with_library_calls(const struct analysis *analysis)
{
    const struct profile *profile = analysis->request->profile;
    const struct database *db = profile->db;
    const struct metric_values *first = analysis->first;
    g_autofree uint64_t *self = g_new0(uint64_t, db->context_count);
    for (uint32_t i = 0; i < first->contexts.count; i++)
        self[first->contexts.keys[i]] = first->self[i];
    for (uint32_t context = db->context_count; --context;)
        if (self[context] && in_library(profile, context)) {
            self[db->parent[context]] += self[context];
            self[context] = 0;
        }
    return metric_values_from_self(profile, first->metric, self);
}

void analysis_find_hot_spot(struct analysis *analysis)
{
    const struct profile *profile = analysis->request->profile;
    const struct database *db = profile->db;
    g_autoptr(MetricValues) values = with_library_calls(analysis);
    struct hot_spot function = {0}, loop = {0};
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        const struct scope *at = &db->scopes[scope].scope;
        uint64_t amount = metric_values_of_scope(values, scope).exclusive;
        bool is_function = at->kind == SCOPE_FUNCTION || at->kind == SCOPE_INLINE;
        struct hot_spot *best = is_function ? &function : &loop;
        if (amount > best->amount && (is_function || (at->kind == SCOPE_LOOP && at->line)) &&
            !activity_is_runtime(scope_activity(profile, scope)))
            *best = (struct hot_spot){.scope = scope, .amount = amount};
    }
    analysis->hot = loop.amount > function.amount / 2 ? loop : function;
    if (analysis->hot.amount)
        analysis->hot.context = metric_values_heaviest_context(values, analysis->hot.scope);
}

/* An imported result has neither clocks nor a count of its samples. */
bool analysis_has_few_samples(const struct analysis *analysis)
{
    enum { MIN_SAMPLES = 10 };
    const struct db_metric *metric = &analysis->request->db->metrics[analysis->first->metric];
    bool is_sampled = metric->metric.period || metric->metric.frequency;
    return analysis->has_clocks && is_sampled && metric->samples < MIN_SAMPLES;
}

static double percent_of(const struct metric_values *values, uint64_t amount)
{
    return 100 * (double)amount / share_denominator((double)values->total);
}

const char *analysis_hot_spot_phrase(const struct analysis *analysis)
{
    const struct view_request *request = analysis->request;
    return answer_format(request->answer, "%s%s", scope_phrase(request, analysis->hot.scope),
                         scope_caller_phrase(request, analysis->hot.scope, analysis->hot.context));
}

const char *analysis_oversubscription_phrase(const struct analysis *analysis)
{
    return answer_format(analysis->request->answer, "%s share %s",
                         format_count(analysis->oversubscription.threads, "working thread").text,
                         format_count(analysis->oversubscription.cores, "core").text);
}

static void add_waits(const struct analysis *analysis, GPtrArray *clauses)
{
    const struct metric_values *values = analysis->first;
    g_autoptr(GArray) calls = sampled_calls(analysis->request, values, ACTIVITY_MPI, false);
    const struct sampled_call *call = (struct sampled_call *)calls->data;
    if (calls->len && percent_of(values, call->amount) >= NOTABLE_PERCENT)
        g_ptr_array_add(clauses,
                        g_strdup_printf("%.0f%% %s %s", percent_of(values, call->amount),
                                        mpi_call_is_setup(call->call) ? "in" : "waiting in",
                                        call->call));
    double in_openmp = values == analysis->time ? analysis->sampled[ACTIVITY_OPENMP] : 0;
    double all = (double)values->total * analysis->seconds_per_count;
    if (in_openmp > 0.1 * all)
        g_ptr_array_add(clauses,
                        g_strdup_printf("%.0f%% waiting in OpenMP", 100 * in_openmp / all));
}

/* If the headline already names a wait, a small hot spot would only distract. */
static void put_hot_spot_first(const struct analysis *analysis, GPtrArray *clauses)
{
    const struct view_request *request = analysis->request;
    const struct metric_values *values = analysis->first;
    double percent = percent_of(values, analysis->hot.amount);
    if (!analysis->hot.amount || (clauses->len && percent < NOTABLE_PERCENT))
        return;
    bool is_time = values == analysis->time;
    const char *event = request->db->metrics[values->metric].metric.name;
    g_ptr_array_insert(clauses, 0,
                       g_strdup_printf("%.0f%%%s%s in %.120s", percent, is_time ? "" : " of ",
                                       is_time ? "" : event, analysis_hot_spot_phrase(analysis)));
}

static void add_blocked_time(const struct analysis *analysis, GPtrArray *clauses)
{
    const struct database *db = analysis->request->db;
    const struct clocks *clocks = &analysis->main_clocks;
    if (analysis_is_oversubscribed(analysis))
        g_ptr_array_add(clauses, g_strdup(analysis_oversubscription_phrase(analysis)));
    else if (analysis_is_often_queued(analysis))
        g_ptr_array_add(clauses,
                        g_strdup_printf("main threads waiting for a core for %.0f%% of their time",
                                        100 * clocks->queued / clocks->wall));
    else if (analysis_is_often_blocked(analysis) &&
             !metric_is_wall_clock(db, analysis->first->metric))
        g_ptr_array_add(clauses,
                        g_strdup_printf("main threads off the CPU for %.0f%% of their time",
                                        100 * clocks->blocked / clocks->wall));
}

const char *analysis_headline(const struct analysis *analysis)
{
    const struct view_request *request = analysis->request;
    const struct database *db = request->db;
    g_autoptr(GPtrArray) clauses = g_ptr_array_new_with_free_func(g_free);
    if (!analysis->first->total) {
        g_ptr_array_add(clauses, g_strdup("Nothing was sampled"));
    } else if (analysis_has_few_samples(analysis)) {
        g_ptr_array_add(clauses, g_strdup("Too few samples to say where"));
    } else {
        add_waits(analysis, clauses);
        put_hot_spot_first(analysis, clauses);
    }
    add_blocked_time(analysis, clauses);

    g_ptr_array_add(clauses, NULL);
    g_autofree char *joined = g_strjoinv("; ", (char **)clauses->pdata);
    g_autofree char *valid = g_utf8_make_valid(joined, -1);
    return answer_format(
        request->answer, "%s%s%s.%s%s%s", format_count(db->rank_count, "rank").text,
        db->duration ? ", " : "",
        db->duration ? format_number(seconds_of((double)db->duration), CELL_SECONDS).text : "",
        *valid ? " " : "", valid, *valid ? "." : "");
}
