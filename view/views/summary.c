/* One page on the job. */
#include <string.h>

#include "common/util/error.h"
#include "view/analysis/findings/findings.h"
#include "view/analysis/job.h"
#include "view/query/metric_columns.h"
#include "view/query/row_filter.h"
#include "view/query/scope_names.h"
#include "view/render/number_format.h"
#include "view/views/registry.h"

enum { HOT_FUNCTIONS = 10, HOT_LOOPS = 5, HOT_BINARIES = 5, MAX_BARS = 256 };

static void add_part(struct table *table, const char *name, double seconds, const char *remark)
{
    if (seconds <= 0)
        return;
    table_text(table, name);
    table_number(table, seconds);
    table_text(table, remark);
}

static const char *blocked_remark(const struct analysis *analysis)
{
    if (analysis->unsampled_blocked <= 0)
        return "";
    if (analysis->clocks.queued < 0.1 * analysis->unsampled_blocked)
        return "off the CPU, so not sampled";
    return answer_format(analysis->request->answer, "off the CPU; %s of it waiting for a core",
                         format_number(analysis->clocks.queued, CELL_SECONDS).text);
}

static void add_time_table(const struct analysis *analysis)
{
    struct table *table = answer_table(analysis->request->answer, "time",
                                       "How the threads' time divides", TABLE_ROWS);
    TABLE_COLUMNS(
        table, COLUMN("activity", "Activity", CELL_TEXT),
        SHARE_COLUMN("seconds", "Time", CELL_SECONDS, share_denominator(analysis->all_seconds)),
        INTERNAL_COLUMN("label", "", CELL_TEXT));
    for (int i = 0; i < ACTIVITY_BLOCKED; i++)
        add_part(table, activity_names[i], analysis->sampled[i], "");
    add_part(table, "system", analysis->unsampled_cpu, "CPU time that was not sampled");
    add_part(table, activity_names[ACTIVITY_BLOCKED],
             analysis->sampled[ACTIVITY_BLOCKED] + analysis->unsampled_blocked,
             blocked_remark(analysis));
}

static void add_balance_table(const struct analysis *analysis)
{
    const struct database *db = analysis->request->db;
    const struct balance *balance = &analysis->balance;
    struct table *table =
        answer_table(analysis->request->answer, "balance", "Balance over ranks", TABLE_RECORD);
    record_number(table, COLUMN("parallel_efficiency", "Parallel efficiency", CELL_FRACTION),
                  balance->mean_useful / balance->run_time);
    record_number(table, COLUMN("load_balance", "Load balance", CELL_FRACTION),
                  balance->mean_useful / balance->max_useful);
    record_number(table,
                  COLUMN("communication_efficiency", "Communication efficiency", CELL_FRACTION),
                  balance->max_useful / balance->run_time);
    record_number(table, COLUMN("slowest_rank", "Busiest rank", CELL_INTEGER),
                  db->ranks[balance->slowest].rank);
    if (balance->slowest_stall > 0)
        table->note = "Work includes the time that a rank was blocked while another waited in MPI.";
    else if (!metric_is_wall_clock(db, analysis->time->metric) &&
             analysis->main_clocks.blocked > 0.1 * analysis->main_clocks.wall)
        table->note = "These are of CPU time, and leave out the time off the CPU.";
}

/* A bar for several ranks shows the busiest, so that no slow rank is averaged away. */
static void add_rank_bars(const struct analysis *analysis)
{
    const struct database *db = analysis->request->db;
    const struct balance *balance = &analysis->balance;
    struct table *table = answer_table(analysis->request->answer, "bars", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(table, COLUMN("rank", NULL, CELL_INTEGER), COLUMN("useful", NULL, CELL_SECONDS),
                  COLUMN("mpi", NULL, CELL_SECONDS));
    uint32_t step = (db->rank_count + MAX_BARS - 1) / MAX_BARS;
    for (uint32_t first = 0; first < db->rank_count; first += step) {
        uint32_t busiest = first;
        for (uint32_t rank = first; rank < MIN(first + step, db->rank_count); rank++)
            busiest = balance->useful[rank] > balance->useful[busiest] ? rank : busiest;
        table_number(table, db->ranks[busiest].rank);
        table_number(table, balance->useful[busiest]);
        table_number(table, balance->in_mpi[busiest]);
    }
    if (step > 1)
        table->note =
            answer_format(analysis->request->answer, "Each bar is the busiest of %u ranks.", step);
}

static void add_functions_table(const struct view_request *request,
                                const struct metric_columns *metrics)
{
    const struct metric_values *values = metric_columns_at(metrics, 0);
    struct table *table =
        answer_table(request->answer, "functions", "Hottest functions", TABLE_ROWS);
    scope_columns_add(table, "Function");
    metric_columns_add(table, request, metrics);
    TABLE_COLUMNS(table, INTERNAL_COLUMN("location", "Where", CELL_TEXT),
                  INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    g_autoptr(GArray) scopes =
        row_filter_scopes(request, values, 1 << SCOPE_FUNCTION | 1 << SCOPE_INLINE, false, NULL);
    for (guint i = 0; i < scopes->len; i++) {
        uint32_t scope = g_array_index(scopes, uint32_t, i);
        /* Waiting in OpenMP is left to the findings, which say where it happens. */
        if (!metric_values_of_scope(values, scope).exclusive ||
            request->db->scopes[scope].scope.flags & SCOPE_FLAG_OMP_STATE)
            continue;
        scope_columns_add_cells(table, request, scope);
        metric_columns_add_scope(table, request, metrics, scope);
        table_text(table, scope_location(request, scope));
        table_number(table, metric_values_heaviest_context(values, scope));
    }
    const struct database *db = request->db;
    table->note = answer_format(
        request->answer, "Shares are of the %s of %s that were sampled.%s",
        format_number(metric_value(db, values->metric, (double)values->total),
                      metric_type(db, values->metric))
            .text,
        db->metrics[values->metric].metric.name,
        view_has_mpi(request->profile)
            ? " Whatever happens inside a call of MPI or OpenMP counts as the call's own."
            : "");
    table->note = table_row_count(table) ? table->note : NULL;
}

/* Even stripped code can be attributed to a binary, such as the program, BLAS or FFTW. */
static void add_binaries_table(const struct analysis *analysis)
{
    const struct database *db = analysis->request->db;
    const struct metric_values *values = analysis->first;
    g_autofree uint64_t *own = g_new0(uint64_t, db->module_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        if (is_frame(db->scopes[scope].scope.kind))
            own[db->scopes[scope].module] += metric_values_of_scope(values, scope).exclusive;
    own[0] = 0;
    struct table *table =
        answer_table(analysis->request->answer, "binaries", "Hottest binaries", TABLE_ROWS);
    TABLE_COLUMNS(
        table, COLUMN("module", NULL, CELL_TEXT), INTERNAL_COLUMN("label", "Binary", CELL_TEXT),
        SHARE_COLUMN("exclusive", "Exclusive", metric_type(db, values->metric),
                     share_denominator(metric_value(db, values->metric, (double)values->total))));
    for (int count = 0; count < HOT_BINARIES; count++) {
        uint32_t max = 0;
        for (uint32_t module = 1; module < db->module_count; module++)
            max = own[module] > own[max] ? module : max;
        if (own[max] <= values->total / 200)
            return;
        table_text(table, db->modules[max].path);
        table_text(table, basename(db->modules[max].path));
        table_number(table, metric_value(db, values->metric, (double)own[max]));
        own[max] = 0;
    }
}

static void add_hot_tables(const struct analysis *analysis)
{
    struct view_request brief = *analysis->request;
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    g_ptr_array_add(first, analysis->first);
    const struct metric_columns metrics = {.values = first};
    brief.query.threshold = MAX(brief.query.threshold, 0.5);
    brief.query.limit = HOT_FUNCTIONS;
    add_functions_table(&brief, &metrics);
    brief.query.limit = HOT_LOOPS;
    struct table *loops = answer_table(brief.answer, "loops", "Hottest loops", TABLE_ROWS);
    loops_add_table(&brief, &metrics, true, loops);
    add_binaries_table(analysis);
}

bool view_summary(struct view_request *request, struct error *error)
{
    if (!selection_is_everything(&request->query.selection))
        return error_set(error, EINVAL,
                         "the summary is of the whole run; to choose ranks, threads or "
                         "times, take another view, such as --view flat");
    AUTO_ANALYSIS analysis = {0};
    if (!analysis_init(&analysis, request, error))
        return false;
    job_add_table(&analysis);
    job_add_warnings_table(&analysis);
    if (!findings_add_table(&analysis, error))
        return false;
    if (analysis.time)
        add_time_table(&analysis);
    if (analysis.balance.max_useful > 0) {
        add_balance_table(&analysis);
        if (request->query.output_mode == OUTPUT_VIEWER)
            add_rank_bars(&analysis);
    }
    add_hot_tables(&analysis);
    job_add_events_table(request);
    return true;
}
