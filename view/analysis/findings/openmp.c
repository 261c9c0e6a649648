/* OpenMP threads that wait. The collector puts their waiting beneath the code that causes it. */
#include "view/analysis/findings/findings.h"
#include "view/query/scope_names.h"
#include "view/render/number_format.h"

struct openmp_wait {
    double seconds, at_context;
    uint32_t context; /* a context of the function that has most of the waiting beneath it */
};

static bool is_own_frame(const void *data, uint32_t context)
{
    const struct profile *profile = data;
    return is_frame_at(profile->db, context) && !in_library(profile, context) &&
           profile->activity[context] == ACTIVITY_COMPUTATION;
}

static bool sum_waiting(const struct analysis *analysis, enum scope_flag state,
                        struct openmp_wait *waiting, struct error *error)
{
    const struct profile *profile = analysis->request->profile;
    struct database *db = profile->db;
    if (analysis->sampled[ACTIVITY_OPENMP] == 0)
        return true;
    const uint64_t *inclusive = database_inclusive(db, analysis->time->metric, error);
    g_autofree double *by_function = g_new0(double, db->scope_count);
    g_autofree uint32_t *distances = g_new0(uint32_t, db->context_count);
    for (uint32_t at = 1; inclusive && at < db->context_count; at++) {
        if (profile->activity[at] != ACTIVITY_OPENMP || !(scope_at(db, at)->scope.flags & state))
            continue;
        uint32_t frame = database_find_ancestor(db, distances, at, is_own_frame, profile);
        double seconds = (double)inclusive[at] * analysis->seconds_per_count;
        double in_function = by_function[db->scope_of[frame]] += seconds;
        waiting->seconds += seconds;
        if (in_function > waiting->at_context) {
            waiting->at_context = in_function;
            waiting->context = frame;
        }
    }
    return inclusive != NULL;
}

static bool find_waiting(const struct analysis *analysis, enum scope_flag state,
                         const char *problem, const char *doing, struct finding *finding,
                         struct error *error)
{
    const struct view_request *request = analysis->request;
    struct openmp_wait waiting = {0};
    if (!sum_waiting(analysis, state, &waiting, error))
        return false;
    if (!finding_is_significant(analysis, waiting.seconds, analysis->all_seconds))
        return true;
    finding->share = waiting.seconds / analysis->all_seconds;
    finding->context = waiting.context;
    finding->text = answer_format(
        request->answer, "%s costs %.0f%% of the threads' time, %s in %s.", problem,
        100 * finding->share, waiting.at_context >= waiting.seconds / 2 ? "mostly" : "partly",
        scope_label(request, request->db->scope_of[waiting.context]));
    finding->evidence =
        answer_format(request->answer, "OpenMP threads %s for %s in all, and for %s there.", doing,
                      format_number(waiting.seconds, CELL_SECONDS).text,
                      format_number(waiting.at_context, CELL_SECONDS).text);
    return true;
}

bool find_serial_section(const struct analysis *analysis, struct finding *finding,
                         struct error *error)
{
    return find_waiting(analysis, SCOPE_FLAG_OMP_IDLE, "Serial code", "have no work", finding,
                        error);
}

bool find_unbalanced_region(const struct analysis *analysis, struct finding *finding,
                            struct error *error)
{
    return find_waiting(analysis, SCOPE_FLAG_OMP_BARRIER, "Imbalance between threads",
                        "wait at barriers", finding, error);
}

/* Time in OpenMP that the two findings above do not cover: the runtime's own work, and waits of
 * an unknown kind. */
bool find_openmp_runtime(const struct analysis *analysis, struct finding *finding,
                         struct error *error)
{
    struct openmp_wait waiting = {0};
    if (!sum_waiting(analysis, SCOPE_FLAG_OMP_IDLE, &waiting, error) ||
        !sum_waiting(analysis, SCOPE_FLAG_OMP_BARRIER, &waiting, error))
        return false;
    finding_describe_activity(analysis, ACTIVITY_OPENMP,
                              analysis->sampled[ACTIVITY_OPENMP] - waiting.seconds,
                              "in the OpenMP runtime", finding);
    return true;
}
