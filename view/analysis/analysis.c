#include "view/analysis/analysis.h"

#include <math.h>
#include <string.h>

static void read_clocks(struct analysis *analysis)
{
    const struct database *db = analysis->request->db;
    analysis->has_clocks = thread_times_are_known(db);
    double idle_limit = thread_idle_limit(db);
    for (uint32_t i = 0; analysis->has_clocks && i < db->stream_count; i++) {
        const struct db_stream *stream = &db->streams[i];
        if (stream->number == 0)
            clocks_add(&analysis->main_clocks, stream);
        if (threads_in(stream) && thread_is_working(stream, idle_limit))
            clocks_add(&analysis->clocks, stream);
    }
    if (analysis_is_often_blocked(analysis))
        analysis->oversubscription = oversubscription_find(db);
}

bool analysis_is_often_blocked(const struct analysis *analysis)
{
    /* Starting MPI alone sleeps for some tenths of a second. */
    const struct clocks *clocks = &analysis->main_clocks;
    return clocks->blocked > MAX(0.25 * clocks->wall, 0.5 * analysis->request->db->rank_count);
}

bool analysis_is_oversubscribed(const struct analysis *analysis)
{
    return analysis->oversubscription.seconds > analysis->clocks.blocked / 2 ||
           (analysis_is_often_queued(analysis) && analysis->oversubscription.use > 0.5);
}

bool analysis_is_often_queued(const struct analysis *analysis)
{
    return analysis_is_often_blocked(analysis) &&
           analysis->main_clocks.queued > analysis->main_clocks.blocked / 2;
}

struct idle_thread_sums {
    const struct profile *profile;
    uint32_t metric;
    uint64_t *self, total;
    uint32_t count;
};

/* Adds an idle thread's values to the sums. An idle OpenMP worker is skipped, so it stays in the
 * summary: its lack of work is something to report. */
static bool add_idle_thread(const struct stream_visit *visit, void *data, struct error *error)
{
    struct idle_thread_sums *sums = data;
    if (!node_reader_values(visit->reader, visit->stream, visit->scratch, error))
        return false;
    const struct value *values = (const struct value *)visit->scratch->data;
    size_t count = visit->scratch->size / sizeof *values;
    for (size_t i = 0; i < count; i++)
        if (sums->profile->activity[values[i].context] == ACTIVITY_OPENMP)
            return true;
#pragma omp critical(sums)
    {
        sums->count++;
        for (size_t i = 0; i < count; i++) {
            uint64_t amount = values[i].metric == sums->metric ? values[i].amount : 0;
            sums->self[values[i].context] += amount;
            sums->total += amount;
        }
    }
    return true;
}

/* The idle helper threads of a few nodes, as uint32_t. `scale` is set to the number of idle
 * helpers in the whole run for each of these. */
static GArray *sample_idle_threads(const struct analysis *analysis,
                                   const struct stream_totals *streams, double *scale)
{
    enum { MAX_NODES = 8 };
    const struct database *db = analysis->request->db;
    GArray *examples = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    uint32_t count = 0;
    double idle_limit = thread_idle_limit(db);
    for (uint32_t i = 0; i < db->stream_count; i++) {
        /* Without clocks, a thread that never left MPI is taken for one of its helpers. */
        const struct db_stream *stream = &db->streams[i];
        bool is_helper = analysis->has_clocks ? thread_is_idle_helper(stream, idle_limit)
                                              : !stream->is_main_thread &&
                                                    stream_in_mpi(streams, i) == streams->total[i];
        if (!is_helper || !streams->total[i])
            continue;
        count++;
        void *node = GUINT_TO_POINTER(db->ranks[stream->rank].node);
        if (g_hash_table_size(nodes) < MAX_NODES)
            g_hash_table_add(nodes, node);
        if (g_hash_table_contains(nodes, node))
            g_array_append_val(examples, i);
    }
    *scale = count ? (double)count / examples->len : 1;
    return examples;
}

/* Helper threads sleep in the same few places on every node, so a few nodes' files are enough to
 * estimate what to subtract from `self`. */
static bool subtract_idle_threads(struct analysis *analysis, uint32_t metric, uint64_t *self,
                                  struct error *error)
{
    struct database *db = analysis->request->db;
    struct stream_totals streams = stream_totals_of(db, metric);
    double scale;
    g_autoptr(GArray) examples = sample_idle_threads(analysis, &streams, &scale);
    g_autofree uint64_t *idle = g_new0(uint64_t, db->context_count);
    struct idle_thread_sums sums = {
        .profile = analysis->request->profile, .metric = metric, .self = idle};
    if (!database_visit_streams(db, examples, add_idle_thread, &sums, error))
        return false;
    analysis->idle_threads = (uint32_t)round(sums.count * scale);
    analysis->idle_seconds = metric_value(db, metric, (double)sums.total * scale);
    analysis->idle_estimated = scale > 1;
    for (uint32_t context = 0; context < db->context_count; context++) {
        double scaled = round((double)idle[context] * scale);
        self[context] = scaled < (double)self[context] ? self[context] - (uint64_t)scaled : 0;
    }
    return true;
}

static struct metric_values *summary_values(struct analysis *analysis, uint32_t metric,
                                            struct error *error)
{
    const struct profile *profile = analysis->request->profile;
    struct database *db = profile->db;
    const uint64_t *measured = database_self(db, metric, error);
    if (!measured)
        return NULL;
    g_autofree uint64_t *self = g_new(uint64_t, db->context_count);
    memcpy(self, measured, db->context_count * sizeof *self);
    if (metric_is_wall_clock(db, metric) && !subtract_idle_threads(analysis, metric, self, error))
        return NULL;
    for (uint32_t context = db->context_count; --context;)
        if (activity_is_runtime(profile->activity[context]) &&
            profile->activity[db->parent[context]] == profile->activity[context]) {
            self[db->parent[context]] += self[context];
            self[context] = 0;
        }
    return metric_values_from_self(profile, metric, self);
}

static void divide_time(struct analysis *analysis, uint64_t measured_total)
{
    const struct profile *profile = analysis->request->profile;
    const struct metric_values *time = analysis->time;
    const struct database *db = profile->db;
    analysis->seconds_per_count = seconds_per_count(db, time->metric, measured_total);
    analysis->seconds_per_sample = (double)measured_total * analysis->seconds_per_count /
                                   (double)MAX(db->metrics[time->metric].samples, 1);
    uint64_t sums[ACTIVITY_COUNT] = {0};
    for (uint32_t i = 0; i < time->contexts.count; i++)
        sums[profile->activity[time->contexts.keys[i]]] += time->self[i];
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        analysis->sampled[i] = (double)sums[i] * analysis->seconds_per_count;

    double sampled = (double)time->total * analysis->seconds_per_count;
    if (!metric_is_wall_clock(db, time->metric)) {
        double missed = analysis->clocks.user + analysis->clocks.system - sampled;
        /* Less is within the error of the clocks. */
        analysis->unsampled_cpu = missed > 0.01 * sampled + 0.02 ? missed : 0;
        analysis->unsampled_blocked = analysis->clocks.blocked;
    }
    analysis->all_seconds = sampled + analysis->unsampled_cpu + analysis->unsampled_blocked;
}

static uint32_t main_thread_context(const struct database *db)
{
    FOR_EACH_CHILD(entry, db, ROOT_CONTEXT)
        if (scope_at(db, entry)->scope.flags & SCOPE_FLAG_MAIN_THREAD)
            return entry;
    return ROOT_CONTEXT;
}

static struct clocks main_clocks_of(const struct database *db, uint32_t rank)
{
    struct clocks clocks = {.blocked = db->ranks[rank].stream_count ? 0 : INFINITY};
    if (db->ranks[rank].stream_count)
        clocks_add(&clocks, &db->streams[db->ranks[rank].first_stream]);
    return clocks;
}

/* Estimates how long a rank was blocked outside MPI, which CPU samples cannot see. A rank that
 * sleeps or reads makes the others spin in MPI. So compare it with the least blocked rank: the
 * stall is at most its extra blocked time, and at most the other rank's extra time in MPI. */
static double stall_of(const struct analysis *analysis, uint32_t rank, uint32_t least_blocked)
{
    const double min_seconds = 0.5;
    const struct database *db = analysis->request->db;
    const struct balance *balance = &analysis->balance;
    if (!analysis->has_clocks || metric_is_wall_clock(db, analysis->time->metric) ||
        analysis->oversubscription.rank || !db->ranks[rank].stream_count)
        return 0;
    struct clocks own = main_clocks_of(db, rank), min = main_clocks_of(db, least_blocked);
    double longer = own.blocked - min.blocked;
    /* If even that rank waits for cores, ranks in MPI yield theirs and so seem blocked. Then
     * count only sleep as a stall. */
    if (min.queued > 0.1 * min.wall)
        longer -= own.queued - min.queued;
    double stall = MIN(longer, balance->in_mpi[least_blocked] - balance->in_mpi[rank]);
    return stall > MAX(min_seconds, 0.1 * balance->run_time) ? stall : 0;
}

static void sum_up_balance(struct analysis *analysis)
{
    const struct database *db = analysis->request->db;
    struct balance *balance = &analysis->balance;
    uint32_t least_blocked = 0, measured = 0;
    for (uint32_t rank = 0; rank < db->rank_count; rank++)
        if (main_clocks_of(db, rank).blocked < main_clocks_of(db, least_blocked).blocked)
            least_blocked = rank;
    for (uint32_t rank = 0; rank < db->rank_count; rank++) {
        balance->useful[rank] += stall_of(analysis, rank, least_blocked);
        measured += db->ranks[rank].stream_count > 0;
        balance->mean_useful += balance->useful[rank];
        if (balance->useful[rank] > balance->useful[balance->slowest])
            balance->slowest = rank;
    }
    balance->mean_useful /= MAX(measured, 1);
    balance->max_useful = balance->useful[balance->slowest];
    balance->slowest_stall = stall_of(analysis, balance->slowest, least_blocked);
    balance->run_time = MAX(balance->run_time, balance->max_useful);
}

static void compute_balance(struct analysis *analysis)
{
    struct database *db = analysis->request->db;
    struct stream_totals streams = stream_totals_of(db, analysis->time->metric);
    struct balance *balance = &analysis->balance;
    balance->main_thread = main_thread_context(db);
    balance->useful = g_new0(double, db->rank_count);
    balance->in_mpi = g_new0(double, db->rank_count);
    for (uint32_t rank = 0; rank < db->rank_count; rank++) {
        uint32_t first = db->ranks[rank].first_stream;
        if (!db->ranks[rank].stream_count)
            continue;
        double running = (double)(streams.total[first] - streams.mpi_set_up[first]) *
                         analysis->seconds_per_count;
        balance->in_mpi[rank] = (double)streams.communication[first] * analysis->seconds_per_count;
        balance->useful[rank] = running - balance->in_mpi[rank];
        balance->run_time = MAX(balance->run_time, running);
    }
    sum_up_balance(analysis);
}

bool analysis_init(struct analysis *analysis, const struct view_request *request,
                   struct error *error)
{
    struct database *db = request->db;
    analysis->request = request;
    read_clocks(analysis);
    analysis->first = summary_values(analysis, request->metric, error);
    if (!analysis->first)
        return false;
    analysis_find_hot_spot(analysis);
    bool is_threads_time = metric_type(db, request->metric) == CELL_SECONDS &&
                           !(db->metrics[request->metric].metric.flags & METRIC_DEVICE);
    int metric = is_threads_time ? (int)request->metric : clocks_time_metric(db);
    if (metric < 0)
        return true;
    analysis->time = (uint32_t)metric == request->metric ? analysis->first
                                                         : summary_values(analysis, metric, error);
    if (!analysis->time)
        return false;
    uint64_t idle = saturated(analysis->idle_seconds / metric_value(db, metric, 1));
    divide_time(analysis, analysis->time->total + idle);
    if (db->rank_count > 1)
        compute_balance(analysis);
    return true;
}

void analysis_clear(struct analysis *analysis)
{
    if (analysis->time != analysis->first)
        g_clear_pointer(&analysis->time, metric_values_unref);
    g_clear_pointer(&analysis->first, metric_values_unref);
    g_free(analysis->balance.useful);
    g_free(analysis->balance.in_mpi);
}
