/* Time that goes into MPI or I/O rather than into the program's own work. */
#include "view/analysis/findings/findings.h"
#include "view/query/calls.h"
#include "view/render/number_format.h"

/* Points the finding at the activity's heaviest call site, and returns a sentence about that. */
static const char *describe_heaviest_call(const struct analysis *analysis, enum activity activity,
                                          struct finding *finding)
{
    g_autoptr(GArray) sites = sampled_calls(analysis->request, analysis->time, activity, true);
    for (guint i = 0; i < sites->len; i++) {
        const struct sampled_call *site = &g_array_index(sites, struct sampled_call, i);
        if (mpi_call_is_setup(site->call))
            continue;
        finding->context = site->context;
        return answer_format(
            analysis->request->answer, "The largest part, %s over all threads, is in %s.",
            format_number((double)site->amount * analysis->seconds_per_count, CELL_SECONDS).text,
            sampled_call_phrase(analysis->request, site));
    }
    return "";
}

bool find_communication(const struct analysis *analysis, struct finding *finding,
                        struct error *error)
{
    (void)error;
    const struct balance *balance = &analysis->balance;
    if (!balance->useful)
        return true;
    /* On shared cores, the run time is that of the rank that got most CPU time to spin with. So
     * count no more than the busiest rank really spent in MPI. */
    double lost = MIN(balance->run_time - balance->max_useful, balance->in_mpi[balance->slowest]);
    if (!finding_is_significant(analysis, lost, balance->run_time))
        return true;
    struct answer *answer = analysis->request->answer;
    finding->share = lost / balance->run_time;
    finding->text = answer_format(
        answer, "Communication costs %.0f%% of the run: even the busiest rank waits in MPI.",
        100 * finding->share);
    finding->evidence = answer_format(
        answer, "No rank works for more than %s of %s%s. %s%s",
        format_number(balance->max_useful, CELL_SECONDS).text,
        format_number(balance->run_time, CELL_SECONDS).text,
        metric_is_wall_clock(analysis->request->db, analysis->time->metric) ? "" : " on the CPU",
        describe_heaviest_call(analysis, ACTIVITY_MPI, finding),
        analysis->oversubscription.rank
            ? " With too few cores, much of it may be waiting for a rank that is not running."
            : "");
    return true;
}

void finding_describe_activity(const struct analysis *analysis, enum activity activity,
                               double seconds, const char *doing, struct finding *finding)
{
    if (!finding_is_significant(analysis, seconds, analysis->all_seconds))
        return;
    finding->share = seconds / analysis->all_seconds;
    finding->text =
        answer_format(analysis->request->answer, "Threads spend %.0f%% of their time %s.",
                      100 * finding->share, doing);
    finding->evidence = describe_heaviest_call(analysis, activity, finding);
}

bool find_io(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    (void)error;
    finding_describe_activity(analysis, ACTIVITY_IO, analysis->sampled[ACTIVITY_IO],
                              "reading and writing", finding);
    return true;
}
