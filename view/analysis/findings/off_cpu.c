/* Time that the clocks show, and that samples of the CPU may not. */
#include "view/analysis/findings/findings.h"
#include "view/query/calls.h"
#include "view/render/number_format.h"

static const char *where_blocked(const struct analysis *analysis, struct finding *finding)
{
    const struct view_request *request = analysis->request;
    bool knows_queue = clocks_have_queued_time(request->db);
    if (!analysis->time || !metric_is_wall_clock(request->db, analysis->time->metric))
        return answer_format(
            request->answer,
            "They %s. These samples do not see where; those of the event REALTIME do.",
            knows_queue ? "mostly slept, or waited for a device"
                        : "slept, or waited for a device or a free core");
    g_autoptr(GArray) sites = sampled_calls(request, analysis->time, ACTIVITY_BLOCKED, true);
    const struct sampled_call *site = (struct sampled_call *)sites->data;
    if (!sites->len ||
        (double)site->amount * analysis->seconds_per_count < analysis->main_clocks.blocked / 4)
        return knows_queue ? "They mostly waited inside other calls."
                           : "They waited inside other calls, or for a free core.";
    finding->context = site->context;
    return answer_format(request->answer, "The longest wait is in %s.",
                         sampled_call_phrase(request, site));
}

static void describe_oversubscription(const struct analysis *analysis, struct finding *finding)
{
    const struct oversubscription *oversubscription = &analysis->oversubscription;
    struct answer *answer = analysis->request->answer;
    finding->text = answer_format(answer, "There are too few cores: %s.",
                                  analysis_oversubscription_phrase(analysis));
    finding->evidence = answer_format(
        answer,
        "On %s, rank %u may use CPU%s %s, which the run keeps %.0f%% busy. The main threads are "
        "off the CPU for %.0f%% of their time. Ask for more cores, change the binding, or start "
        "fewer ranks or threads.",
        analysis->request->db->nodes[oversubscription->rank->node].name,
        oversubscription->rank->rank, oversubscription->cores > 1 ? "s" : "",
        oversubscription->rank->binding, 100 * oversubscription->use, 100 * finding->share);
}

static const char *oversubscription_remark(const struct analysis *analysis)
{
    if (!analysis->oversubscription.rank)
        return "";
    return answer_format(analysis->request->answer, " %s, but used only %.0f%% of that CPU time.",
                         analysis_oversubscription_phrase(analysis),
                         100 * analysis->oversubscription.use);
}

static const struct db_rank *most_queued_rank(const struct database *db)
{
    const struct db_stream *max = db->streams;
    for (const struct db_stream *at = db->streams; at < db->streams + db->stream_count; at++)
        max = at->number == 0 && at->queued_time > max->queued_time ? at : max;
    return &db->ranks[max->rank];
}

static void describe_queueing(const struct analysis *analysis, struct finding *finding)
{
    const struct clocks *clocks = &analysis->main_clocks;
    const struct database *db = analysis->request->db;
    struct answer *answer = analysis->request->answer;
    const struct db_rank *rank = most_queued_rank(db);
    finding->text =
        answer_format(answer, "The main threads wait for a core for %.0f%% of their time.",
                      100 * clocks->queued / clocks->wall);
    finding->evidence = answer_format(
        answer,
        "On average they were kept from running for %s of %s, and longest on rank %u on %s. Look "
        "there for other programs on the same cores, or for a limit on CPU time.%s",
        format_number(clocks->queued / db->rank_count, CELL_SECONDS).text,
        format_number(clocks->wall / db->rank_count, CELL_SECONDS).text, rank->rank,
        db->nodes[rank->node].name, oversubscription_remark(analysis));
}

static void describe_waits(const struct analysis *analysis, struct finding *finding)
{
    const struct clocks *clocks = &analysis->main_clocks;
    uint32_t ranks = analysis->request->db->rank_count;
    struct answer *answer = analysis->request->answer;
    finding->text = answer_format(
        answer, "The main threads are off the CPU for %.0f%% of their time.", 100 * finding->share);
    finding->evidence =
        answer_format(answer, "On average that is %s of %s. %s%s",
                      format_number(clocks->blocked / ranks, CELL_SECONDS).text,
                      format_number(clocks->wall / ranks, CELL_SECONDS).text,
                      where_blocked(analysis, finding), oversubscription_remark(analysis));
}

bool find_blocked(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    (void)error;
    if (!analysis_is_often_blocked(analysis))
        return true;
    finding->share = analysis->main_clocks.blocked / analysis->main_clocks.wall;
    if (analysis_is_oversubscribed(analysis))
        describe_oversubscription(analysis, finding);
    else if (analysis_is_often_queued(analysis))
        describe_queueing(analysis, finding);
    else
        describe_waits(analysis, finding);
    return true;
}

bool find_system_time(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    (void)error;
    const double min_seconds = 0.5;
    const struct clocks *clocks = &analysis->clocks;
    /* Waiting in MPI or OpenMP yields the CPU in a loop, and I/O is a finding of its own. */
    double explained = analysis->sampled[ACTIVITY_MPI] + analysis->sampled[ACTIVITY_OPENMP] +
                       analysis->sampled[ACTIVITY_IO];
    if (!analysis->has_clocks ||
        clocks->system - explained < min_seconds * analysis->request->db->rank_count)
        return true;
    struct answer *answer = analysis->request->answer;
    finding->share = clocks->system / clocks->wall;
    finding->text = answer_format(answer, "Threads spend %.0f%% of their time in the kernel.",
                                  100 * finding->share);
    finding->evidence = answer_format(
        answer, "System time is %s and user time %s. Page faults and system calls cause it.%s",
        format_number(clocks->system, CELL_SECONDS).text,
        format_number(clocks->user, CELL_SECONDS).text,
        analysis->unsampled_cpu > clocks->system / 2
            ? " These samples are of user mode only; those of the event CPUTIME show where."
            : "");
    return true;
}
