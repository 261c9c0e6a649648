/* Some ranks have more to do than the others, who wait for them. */
#include "view/analysis/findings/findings.h"
#include "view/query/calls.h"
#include "view/query/scope_names.h"
#include "view/render/number_format.h"

/* A rank is slow if its useful time is nearer to the maximum than to the mean. */
static bool is_slow(const struct balance *balance, uint32_t rank)
{
    return balance->useful[rank] > (balance->max_useful + balance->mean_useful) / 2;
}

static const char *slow_ranks(const struct analysis *analysis, uint32_t *count)
{
    enum { MAX_RANGES = 4 };
    const struct database *db = analysis->request->db;
    g_autoptr(GString) list = g_string_new(NULL);
    unsigned ranges = 0;
    for (uint32_t first = 0, end = 1; first < db->rank_count; first = end++) {
        if (!is_slow(&analysis->balance, first))
            continue;
        while (end < db->rank_count && is_slow(&analysis->balance, end) &&
               db->ranks[end].rank == db->ranks[end - 1].rank + 1)
            end++;
        *count += end - first;
        if (++ranges > MAX_RANGES)
            continue;
        g_string_append_printf(list, "%s%u", list->len ? "," : "", db->ranks[first].rank);
        if (end - first > 1)
            g_string_append_printf(list, "-%u", db->ranks[end - 1].rank);
    }
    if (ranges > MAX_RANGES)
        return answer_format(analysis->request->answer, "%s (%s,...)",
                             format_count(*count, "rank").text, list->str);
    return answer_format(analysis->request->answer, "rank%s %s", *count > 1 ? "s" : "", list->str);
}

struct imbalance_cause {
    uint32_t context;
    double excess; /* seconds above the mean, on a slow rank */
    struct spread spread;
};

/* Finds the context where a slow rank exceeds the mean by most, preferring a deeper one that has
 * three quarters of that excess. The search cannot just follow the excess down from the root: the
 * fast ranks' waiting in MPI cancels it in every caller of both the work and the wait. */
static bool find_cause(const struct analysis *analysis, struct imbalance_cause *cause,
                       struct error *error)
{
    const struct profile *profile = analysis->request->profile;
    struct database *db = profile->db;
    const struct balance *balance = &analysis->balance;
    double min = 0.1 * (balance->max_useful - balance->mean_useful), largest = 0;
    for (uint32_t at = balance->main_thread + 1; at < db->subtree_end[balance->main_thread];) {
        struct spread spread = {0};
        double sum = (double)metric_values_of_context(analysis->time, at).inclusive;
        if (profile->activity[at] != ACTIVITY_MPI && sum * analysis->seconds_per_count >= min &&
            !database_spread(db, analysis->time->metric, OVER_RANKS, at, &spread, error))
            return false;
        if ((double)spread.maximum * analysis->seconds_per_count < min) {
            at = db->subtree_end[at];
            continue;
        }
        double excess = ((double)spread.maximum - spread.mean) * analysis->seconds_per_count;
        bool is_inside = cause->context && at < db->subtree_end[cause->context];
        if (kind_at(db, at) != SCOPE_LINE && !in_library(profile, at) &&
            !activity_is_runtime(profile->activity[at]) && is_slow(balance, spread.at_maximum) &&
            excess >= min && excess > (is_inside ? 0.75 : 1) * largest) {
            *cause = (struct imbalance_cause){at, excess, spread};
            largest = MAX(largest, excess);
        }
        at++;
    }
    return true;
}

static const char *where_others_wait(const struct analysis *analysis)
{
    g_autoptr(GArray) sites = sampled_calls(analysis->request, analysis->time, ACTIVITY_MPI, true);
    for (guint i = 0; i < sites->len; i++) {
        const struct sampled_call *site = &g_array_index(sites, struct sampled_call, i);
        if (!mpi_call_is_setup(site->call))
            return answer_format(analysis->request->answer, " The most waiting is in %s.",
                                 sampled_call_phrase(analysis->request, site));
    }
    return "";
}

static void describe_stall(const struct analysis *analysis, struct finding *finding)
{
    const struct view_request *request = analysis->request;
    const struct balance *balance = &analysis->balance;
    uint32_t count = 0;
    const char *ranks = slow_ranks(analysis, &count);
    finding->text = answer_format(
        request->answer,
        "Load imbalance costs %.0f%% of the run: %s %s off the CPU while the others wait in MPI.",
        100 * finding->share, ranks, count > 1 ? "are" : "is");
    finding->evidence = answer_format(
        request->answer,
        "Rank %u slept, or waited for a device or a core, for %s longer than another. The event "
        "REALTIME shows where.%s",
        request->db->ranks[balance->slowest].rank,
        format_number(balance->slowest_stall, CELL_SECONDS).text, where_others_wait(analysis));
}

bool find_imbalance(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    const struct view_request *request = analysis->request;
    const struct balance *balance = &analysis->balance;
    double gap = balance->max_useful - balance->mean_useful;
    if (!balance->useful || !finding_is_significant(analysis, gap, balance->run_time))
        return true;
    finding->share = gap / balance->run_time;
    if (balance->slowest_stall > gap / 2) {
        describe_stall(analysis, finding);
        return true;
    }
    struct imbalance_cause cause = {0};
    if (!find_cause(analysis, &cause, error))
        return false;

    uint32_t count = 0;
    const char *ranks = slow_ranks(analysis, &count), *place = "", *detail = "";
    if (cause.context) {
        uint32_t scope = request->db->scope_of[cause.context];
        place = answer_format(
            request->answer, ", %s in %s%s", cause.excess >= gap / 2 ? "mostly" : "partly",
            scope_phrase(request, scope), scope_caller_phrase(request, scope, cause.context));
        double scale = analysis->seconds_per_count;
        detail = answer_format(
            request->answer,
            " Over all of a rank's threads, that code takes %s on rank %u and %s on average.",
            format_number((double)cause.spread.maximum * scale, CELL_SECONDS).text,
            request->db->ranks[cause.spread.at_maximum].rank,
            format_number(cause.spread.mean * scale, CELL_SECONDS).text);
    }
    finding->context = cause.context;
    finding->text =
        answer_format(request->answer, "Load imbalance costs %.0f%% of the run: %s %s more work%s.",
                      100 * finding->share, ranks, count > 1 ? "have" : "has", place);
    finding->evidence =
        answer_format(request->answer, "Rank %u works for %s, the average rank for %s.%s%s",
                      request->db->ranks[balance->slowest].rank,
                      format_number(balance->max_useful, CELL_SECONDS).text,
                      format_number(balance->mean_useful, CELL_SECONDS).text, detail,
                      where_others_wait(analysis));
    return true;
}
