#include "view/analysis/job.h"

#include <math.h>
#include <string.h>

#include "view/render/number_format.h"

/* A period is in the node files' counts, which the database's divisor has not been applied to. */
static double period_of(const struct database *db, uint32_t metric)
{
    const struct db_metric *own = &db->metrics[metric];
    return metric_value(db, metric, (double)own->metric.period / (double)own->divisor);
}

static uint64_t sample_count(const struct database *db)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < db->metric_count; i++)
        count += db->metrics[i].samples;
    return count;
}

static uint64_t thread_count(const struct database *db)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < db->stream_count; i++)
        count += threads_in(&db->streams[i]);
    return count;
}

static double achieved_rate(const struct database *db, uint32_t metric)
{
    json_t *event = json_array_get(json_object_get(db->manifest, "events"), metric);
    double rate = json_number_value(json_object_get(event, "achieved_rate"));
    return rate > 0 ? rate : NAN;
}

static void describe_event(GString *text, const struct database *db, uint32_t index)
{
    const struct metric *metric = &db->metrics[index].metric;
    g_string_append_printf(text, "%s%s", index ? "; " : "", metric->name);
    if (*metric->asked_for && strcmp(metric->asked_for, metric->name) != 0)
        g_string_append_printf(text, " in place of %s", metric->asked_for);
    if (db->metrics[index].samples)
        g_string_append_printf(text, ", %s",
                               format_count(db->metrics[index].samples, "sample").text);
    if (!isnan(achieved_rate(db, index)))
        g_string_append_printf(text, " at %.0f Hz", achieved_rate(db, index));
    if (metric->frequency)
        g_string_append_printf(text, " (asked: %u Hz)", metric->frequency);
    else if (metric->period)
        g_string_append_printf(text, " (asked: every %s)",
                               format_number(period_of(db, index), metric_type(db, index)).text);
}

static const char *describe_sampling(const struct view_request *request)
{
    const struct database *db = request->db;
    enum { MAX_EVENTS_NAMED = 8 };
    GString *text = g_string_new(NULL);
    uint32_t events = 0;
    for (uint32_t i = 0; i < db->metric_count; i++)
        if (!metric_is_counted(db, i) && events++ < MAX_EVENTS_NAMED)
            describe_event(text, db, i);
    if (events > MAX_EVENTS_NAMED)
        g_string_append_printf(text, "; %u more", events - MAX_EVENTS_NAMED);
    if (sample_count(db))
        g_string_append_printf(text, "; %" G_GUINT64_FORMAT " lost, %s", db->lost_samples,
                               format_count(db->partial_samples, "partial call path").text);
    return answer_keep(request->answer, g_string_free(text, FALSE));
}

static const char *describe_run(const struct view_request *request)
{
    const struct database *db = request->db;
    const char *job = database_manifest_text(db, "job"), *step = database_manifest_text(db, "step");

    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s and %s on %s", format_count(db->rank_count, "rank").text,
                    format_count(thread_count(db), "thread").text,
                    format_count(db->node_count, "node").text);
    if (db->duration)
        g_string_append_printf(text, ", for %s",
                               format_number(seconds_of((double)db->duration), CELL_SECONDS).text);

    if (*job)
        g_string_append_printf(text, "; job %s%s%s", job, *step ? "." : "", step);
    return answer_keep(request->answer, g_string_free(text, FALSE));
}

static const char *describe_ending(const struct database *db)
{
    if (*database_manifest_text(db, "ending"))
        return database_manifest_text(db, "ending");
    for (uint32_t i = 0; i < db->rank_count; i++)
        if (!db->ranks[i].ended || db->ranks[i].wait_status)
            return "";
    return "Every rank exited with status 0.";
}

static void add_clocks(const struct analysis *analysis, struct table *table)
{
    const struct database *db = analysis->request->db;
    struct answer *answer = analysis->request->answer;
    const struct clocks *clocks = &analysis->clocks;
    double known = analysis->has_clocks ? 1 : NAN;
    record_number(table, COLUMN("wall", NULL, CELL_SECONDS), known * clocks->wall);
    record_number(table, COLUMN("user", NULL, CELL_SECONDS), known * clocks->user);
    record_number(table, COLUMN("system", NULL, CELL_SECONDS), known * clocks->system);
    record_number(table, COLUMN("blocked", NULL, CELL_SECONDS), known * clocks->blocked);
    record_number(table, COLUMN("queued", NULL, CELL_SECONDS),
                  clocks_have_queued_time(db) ? clocks->queued : NAN);
    if (analysis->has_clocks)
        record_text(table, INTERNAL_COLUMN("clocks", "Clocks", CELL_TEXT),
                    answer_format(answer,
                                  "%s user, %s system and %s off the CPU, of %s wall time in "
                                  "all working threads",
                                  format_number(clocks->user, CELL_SECONDS).text,
                                  format_number(clocks->system, CELL_SECONDS).text,
                                  format_number(clocks->blocked, CELL_SECONDS).text,
                                  format_number(clocks->wall, CELL_SECONDS).text));

    const struct db_rank *largest = NULL;
    for (uint32_t i = 0; i < db->rank_count; i++)
        if (db->ranks[i].peak_memory > (largest ? largest->peak_memory : 0))
            largest = &db->ranks[i];
    double peak = largest ? (double)largest->peak_memory : NAN;
    record_number(table, COLUMN("peak_memory", NULL, CELL_BYTES), peak);
    if (largest)
        record_text(table, INTERNAL_COLUMN("memory", "Memory", CELL_TEXT),
                    answer_format(answer, "%s at the peak of the largest process, on rank %u",
                                  format_number(peak, CELL_BYTES).text, largest->rank));
}

void job_add_table(const struct analysis *analysis)
{
    static const char *const from_manifest[] = {"program", "job", "step", "ending",
                                                "missing_ranks"};
    const struct view_request *request = analysis->request;
    const struct database *db = request->db;
    const char *line = analysis_headline(analysis);
    const char *title =
        answer_format(request->answer, "%s: %s", database_manifest_text(db, "program"), line);
    struct table *table = answer_table(request->answer, "job", title, TABLE_RECORD);
    record_text(table, COLUMN("headline", NULL, CELL_TEXT), line);
    for (size_t i = 0; i < G_N_ELEMENTS(from_manifest); i++)
        record_text(table, COLUMN(from_manifest[i], NULL, CELL_TEXT),
                    database_manifest_text(db, from_manifest[i]));
    record_text(table, COLUMN("command", "Command", CELL_TEXT),
                database_manifest_text(db, "command"));
    record_text(table, INTERNAL_COLUMN("run", "Run", CELL_TEXT), describe_run(request));
    record_text(table, COLUMN("start", "Start", CELL_TEXT),
                db->start_epoch ? database_manifest_text(db, "start") : "");
    record_text(table, INTERNAL_COLUMN("ended", "Ending", CELL_TEXT), describe_ending(db));
    record_text(table, INTERNAL_COLUMN("sampling", "Sampled", CELL_TEXT),
                describe_sampling(request));
    record_number(table, COLUMN("seconds", NULL, CELL_SECONDS), seconds_of((double)db->duration));
    record_number(table, COLUMN("ranks", NULL, CELL_COUNT), db->rank_count);
    record_number(table, COLUMN("nodes", NULL, CELL_COUNT), db->node_count);
    record_number(table, COLUMN("threads", NULL, CELL_COUNT), (double)thread_count(db));
    record_number(table, COLUMN("samples", NULL, CELL_COUNT), (double)sample_count(db));
    record_number(table, COLUMN("lost_samples", NULL, CELL_COUNT), (double)db->lost_samples);
    record_number(table, COLUMN("partial_samples", NULL, CELL_COUNT), (double)db->partial_samples);
    add_clocks(analysis, table);
    record_number(table, COLUMN("idle_threads", NULL, CELL_COUNT), analysis->idle_threads);
    if (analysis->idle_threads)
        record_text(table, INTERNAL_COLUMN("set_aside", "Set aside", CELL_TEXT),
                    answer_format(request->answer,
                                  "%s that only slept, with %s%s; the other views include them",
                                  format_count(analysis->idle_threads, "idle helper thread").text,
                                  format_number(analysis->idle_seconds, CELL_SECONDS).text,
                                  analysis->idle_estimated ? " (estimated from a few nodes)" : ""));
}

static void warn_of_share(struct table *table, const struct view_request *request, uint64_t count,
                          uint64_t of, const char *what)
{
    if (count > of / 100)
        table_text(table, answer_format(request->answer, "%.0f%% of the samples %s",
                                        100 * (double)count / (double)MAX(of, count), what));
}

static void warn_of_unnamed_code(struct table *table, const struct analysis *analysis)
{
    const struct database *db = analysis->request->db;
    const struct metric_values *values = analysis->first;
    g_autofree uint64_t *unnamed = g_new0(uint64_t, db->module_count);
    uint64_t all = 0, computing = 0;
    uint32_t max = 0;
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        uint64_t amount = metric_values_of_scope(values, scope).exclusive;
        if (!amount || !is_frame(db->scopes[scope].scope.kind) ||
            scope_activity(analysis->request->profile, scope) != ACTIVITY_COMPUTATION)
            continue;
        computing += amount;
        if (!scope_is_stripped(db, scope))
            continue;
        uint32_t module = db->scopes[scope].module;
        all += amount;
        unnamed[module] += amount;
        max = unnamed[module] > unnamed[max] ? module : max;
    }
    if (all > computing / 4 && !analysis_has_few_samples(analysis))
        table_text(table,
                   answer_format(analysis->request->answer,
                                 "%.0f%% of the computation is in functions known only by address, "
                                 "above all in %s, which is stripped. An unstripped build or its "
                                 "debug symbols would name them.",
                                 100 * (double)all / (double)computing,
                                 basename(db->modules[max].path)));
}

void job_add_warnings_table(const struct analysis *analysis)
{
    enum { MIN_RELIABLE_SAMPLES = 100, MAX_WARNINGS = 50 };
    const struct view_request *request = analysis->request;
    const struct database *db = request->db;
    struct table *table = answer_table(request->answer, "warnings", "Warnings", TABLE_SENTENCES);
    TABLE_COLUMNS(table, COLUMN("text", "Warning", CELL_TEXT));
    const char *missing = database_manifest_text(db, "missing_ranks");
    if (*missing)
        table_text(table, answer_format(request->answer,
                                        "Missing ranks: %s. They left no measurements, and no "
                                        "figure here counts them.",
                                        missing));
    json_t *warnings = json_object_get(db->manifest, "warnings");
    size_t shown = request->query.output_mode == OUTPUT_SCRIPT ? SIZE_MAX : MAX_WARNINGS;
    for (size_t i = 0; i < MIN(json_array_size(warnings), shown); i++)
        table_text(table, json_string_value(json_array_get(warnings, i)));
    if (json_array_size(warnings) > shown)
        table->note = "More are in manifest.json.";

    warn_of_unnamed_code(table, analysis);
    uint64_t samples = sample_count(db);
    warn_of_share(table, request, db->lost_samples, samples + db->lost_samples, "were lost.");
    warn_of_share(table, request, db->partial_samples, samples,
                  "have a partial call path, so their outer callers are charged too little.");
    if (samples && samples < MIN_RELIABLE_SAMPLES)
        table_text(table, answer_format(request->answer, "With only %s, the shares are rough.",
                                        format_count(samples, "sample").text));
}

void job_add_events_table(const struct view_request *request)
{
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "seconds", [UNIT_EVENTS] = "events", [UNIT_BYTES] = "bytes"};
    struct database *db = request->db;
    struct table *table = answer_table(request->answer, "events", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(table, COLUMN("name", NULL, CELL_TEXT), COLUMN("asked_for", NULL, CELL_TEXT),
                  COLUMN("unit", NULL, CELL_TEXT), COLUMN("total", NULL, CELL_SECONDS),
                  COLUMN("samples", NULL, CELL_COUNT), COLUMN("frequency", NULL, CELL_COUNT),
                  COLUMN("period", NULL, CELL_SECONDS), COLUMN("achieved_rate", NULL, CELL_NUMBER));
    for (uint32_t i = 0; i < db->metric_count; i++) {
        const struct metric *metric = &db->metrics[i].metric;
        const uint64_t *totals = database_stream_totals(db, i);
        double total = 0;
        for (uint32_t stream = 0; stream < db->stream_count; stream++)
            total += (double)totals[stream];
        table_text(table, metric->name);
        table_text(table, metric->asked_for);
        table_text(table, units[metric->unit]);
        table_number(table, metric_value(db, i, total));
        table_number(table, (double)db->metrics[i].samples);
        table_number(table, metric->frequency ? (double)metric->frequency : NAN);
        table_number(table, metric->period ? period_of(db, i) : NAN);
        table_number(table, achieved_rate(db, i));
    }
}
