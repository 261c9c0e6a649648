/* Time that the clocks show, and that samples of the CPU may not. */
#include "view/analysis/findings/findings.h"
#include "view/query/calls.h"
#include "view/render/number_format.h"

static const char *where_blocked(const struct analysis *analysis, struct finding *finding)
{
    const struct request *request = analysis->request;
    bool knows_queue = knows_queued_time(request->db);
    if (!analysis->time || !is_wall_clock(request->db, analysis->time->metric))
        return answer_format(
            request->answer,
            "They %s. These samples do not see where; those of the event REALTIME do.",
            knows_queue ? "mostly slept, or waited for a device"
                        : "slept, or waited for a device or a free core");
    g_autoptr(GArray) sites = call_sites(request, analysis->time, ACTIVITY_BLOCKED, true);
    const struct call_site *site = (struct call_site *)sites->data;
    if (!sites->len ||
        (double)site->amount * analysis->seconds_per_amount < analysis->main_clocks.blocked / 4)
        return knows_queue ? "They mostly waited inside other calls."
                           : "They waited inside other calls, or for a free core.";
    finding->context = site->context;
    return answer_format(request->answer, "The longest wait is in %s.", call_phrase(request, site));
}

static void blame_cores(const struct analysis *analysis, struct finding *finding)
{
    const struct crowding *crowding = &analysis->crowding;
    struct answer *answer = analysis->request->answer;
    finding->text =
        answer_format(answer, "There are too few cores: %s.", crowding_phrase(analysis));
    finding->evidence = answer_format(
        answer,
        "On %s, rank %u may use CPU%s %s, which the run keeps %.0f%% busy. The main threads are "
        "off the CPU for %.0f%% of their time. Ask for more cores, change the binding, or start "
        "fewer ranks or threads.",
        analysis->request->db->nodes[crowding->rank->node].name, crowding->rank->rank,
        crowding->cores > 1 ? "s" : "", crowding->rank->binding, 100 * crowding->use,
        100 * finding->share);
}

static const char *crowding_remark(const struct analysis *analysis)
{
    if (!analysis->crowding.rank)
        return "";
    return answer_format(analysis->request->answer, " %s, but used only %.0f%% of that CPU time.",
                         crowding_phrase(analysis), 100 * analysis->crowding.use);
}

static const struct db_rank *most_queued_rank(const struct database *db)
{
    const struct db_stream *most = db->streams;
    for (const struct db_stream *at = db->streams; at < db->streams + db->stream_count; at++)
        most = at->number == 0 && at->queued_time > most->queued_time ? at : most;
    return &db->ranks[most->rank];
}

static void blame_others(const struct analysis *analysis, struct finding *finding)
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
        in_words(clocks->queued / db->rank_count, CELL_SECONDS).text,
        in_words(clocks->wall / db->rank_count, CELL_SECONDS).text, rank->rank,
        db->nodes[rank->node].name, crowding_remark(analysis));
}

static void blame_waits(const struct analysis *analysis, struct finding *finding)
{
    const struct clocks *clocks = &analysis->main_clocks;
    uint32_t ranks = analysis->request->db->rank_count;
    struct answer *answer = analysis->request->answer;
    finding->text = answer_format(
        answer, "The main threads are off the CPU for %.0f%% of their time.", 100 * finding->share);
    finding->evidence = answer_format(answer, "On average that is %s of %s. %s%s",
                                      in_words(clocks->blocked / ranks, CELL_SECONDS).text,
                                      in_words(clocks->wall / ranks, CELL_SECONDS).text,
                                      where_blocked(analysis, finding), crowding_remark(analysis));
}

bool find_blocked(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    (void)error;
    if (!is_much_blocked(analysis))
        return true;
    finding->share = analysis->main_clocks.blocked / analysis->main_clocks.wall;
    if (lacks_cores(analysis))
        blame_cores(analysis, finding);
    else if (is_much_queued(analysis))
        blame_others(analysis, finding);
    else
        blame_waits(analysis, finding);
    return true;
}

bool find_system_time(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    (void)error;
    const double least_seconds = 0.5;
    const struct clocks *clocks = &analysis->clocks;
    /* Waiting in MPI or OpenMP yields the CPU in a loop, and I/O is a finding of its own. */
    double explained = analysis->sampled[ACTIVITY_MPI] + analysis->sampled[ACTIVITY_OPENMP] +
                       analysis->sampled[ACTIVITY_IO];
    if (!analysis->has_clocks ||
        clocks->system - explained < least_seconds * analysis->request->db->rank_count)
        return true;
    struct answer *answer = analysis->request->answer;
    finding->share = clocks->system / clocks->wall;
    finding->text = answer_format(answer, "Threads spend %.0f%% of their time in the kernel.",
                                  100 * finding->share);
    finding->evidence = answer_format(
        answer, "System time is %s and user time %s. Page faults and system calls cause it.%s",
        in_words(clocks->system, CELL_SECONDS).text, in_words(clocks->user, CELL_SECONDS).text,
        analysis->unsampled_cpu > clocks->system / 2
            ? " These samples are of user mode only; those of the event CPUTIME show where."
            : "");
    return true;
}
