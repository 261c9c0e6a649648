/* Each hot loop's operations and bytes, under the roofs of the node. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/format/roofline.h"
#include "common/util/error.h"
#include "view/query/row_filter.h"
#include "view/query/scope_names.h"
#include "view/views/registry.h"

/* The first metric that measures time, or that has this name; -1 if there is none. */
static int metric_of(const struct database *db, const char *name)
{
    for (uint32_t i = 0; i < db->metric_count; i++) {
        const struct metric *metric = &db->metrics[i].metric;
        if (name ? strcmp(metric->name, name) == 0 : metric->unit == UNIT_NANOSECONDS)
            return (int)i;
    }
    return -1;
}

bool view_has_roofline(const struct profile *profile)
{
    const struct database *db = profile->db;
    return metric_of(db, NULL) >= 0 &&
           (result_has(db->result, RESULT_ROOFLINE) || metric_of(db, INSTRUCTIONS_NAME) >= 0);
}

static double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

struct roofline_inputs {
    const json_t *roofs;
    double threads;
    GHashTable *counted;                      /* "ID ADDRESS" to a loop of the file */
    const struct metric_values *instructions; /* sampled, or NULL */
};

struct loop_work {
    double flop, bytes, iterations;
    double entries, cache_bytes, memory_bytes; /* NAN unless they were counted */
    bool is_vector, is_single;
    const char *source;
};

static char *key_of(const struct database *db, uint32_t loop)
{
    const struct db_scope *scope = &db->scopes[loop];
    return g_strdup_printf("%s 0x%" PRIx64, db->modules[scope->module].id, scope->scope.address);
}

/* A function may have several versions of a loop, and choose one by the alignment of its data,
 * for example. If much of its time is in loops that the counting run never entered, the two runs
 * chose differently, and the counts of all its loops are dropped. */
static void drop_mismatched_functions(const struct database *db, const struct metric_values *time,
                                      GHashTable *counted)
{
    const double tolerated = 0.1;
    g_autofree double *excess = g_new0(double, db->scope_count);
    g_autoptr(GArray) timed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t loop = 0; loop < db->scope_count; loop++) {
        const struct scope *scope = &db->scopes[loop].scope;
        if (scope->kind != SCOPE_LOOP || !metric_values_of_scope(time, loop).exclusive)
            continue;
        g_autofree char *key = key_of(db, loop);
        /* A loop that has nothing to count is not listed, even if it was entered. */
        bool is_missing = (scope->loop.flop || scope->loop.loads || scope->loop.stores) &&
                          !g_hash_table_contains(counted, key);
        excess[db->scopes[loop].function] +=
            (double)metric_values_of_scope(time, loop).exclusive * (is_missing - tolerated);
        g_array_append_val(timed, loop);
    }
    for (guint i = 0; i < timed->len; i++) {
        uint32_t loop = g_array_index(timed, uint32_t, i);
        g_autofree char *key = key_of(db, loop);
        if (excess[db->scopes[loop].function] > 0)
            g_hash_table_remove(counted, key);
    }
}

static struct loop_work work_of(const struct profile *profile,
                                const struct roofline_inputs *roofline, uint32_t loop,
                                uint32_t context)
{
    const struct database *db = profile->db;
    const struct db_scope *scope = &db->scopes[loop];
    g_autofree char *key = key_of(db, loop);
    const json_t *counted = g_hash_table_lookup(roofline->counted, key);
    /* A runtime's loops mostly wait, so their counts from the other run do not apply. */
    if (counted && !activity_is_runtime(profile->activity[context])) {
        double flop = number_in(counted, "flop");
        return (struct loop_work){flop,
                                  number_in(counted, "bytes"),
                                  number_in(counted, "iterations"),
                                  number_in(counted, "entries"),
                                  number_in(counted, "cache_bytes"),
                                  number_in(counted, "memory_bytes"),
                                  number_in(counted, "vector_flop") > flop / 2,
                                  number_in(counted, "single_flop") > flop / 2,
                                  "counted"};
    }
    const struct loop_facts *facts = &scope->scope.loop;
    uint64_t sampled =
        roofline->instructions ? metric_values_of_scope(roofline->instructions, loop).exclusive : 0;
    if (!sampled || !facts->instructions)
        return (struct loop_work){NAN, NAN, NAN, NAN, NAN, NAN, .source = "unknown"};
    double iterations = round(metric_value(db, roofline->instructions->metric, (double)sampled) /
                              facts->instructions);
    return (struct loop_work){iterations * facts->flop,
                              iterations * ((double)facts->bytes_loaded + facts->bytes_stored),
                              iterations,
                              NAN,
                              NAN,
                              NAN,
                              facts->vector_bits > 0,
                              false,
                              "estimate"};
}

/* The scalar roof does not limit a vector loop, nor the double-precision roof one in single
 * precision. */
static bool can_limit(const char *roof, const struct loop_work *work)
{
    if (strcmp(roof, ROOF_SCALAR) == 0)
        return !work->is_vector;
    return strcmp(roof, ROOF_DOUBLE) != 0 || !work->is_single;
}

/* The bytes that crossed the level of memory of this roof, if the caches were simulated; else
 * NAN. */
static double simulated_bytes(const char *roof, const struct loop_work *work)
{
    if (strcmp(roof, ROOF_FIRST_CACHE) == 0)
        return NAN;
    return strcmp(roof, ROOF_MEMORY) == 0 ? work->memory_bytes : work->cache_bytes;
}

/* How much faster a loop would be at a roof. */
static double speed_up_at(const json_t *roof, const struct roofline_inputs *roofline,
                          const struct loop_work *work, double seconds)
{
    double peak = number_in(roof, "flop_per_second");
    double simulated = simulated_bytes(text_in(roof, "name"), work);
    double bytes = isnan(simulated) ? work->bytes : simulated;
    double min_time = isnan(peak) ? bytes / number_in(roof, "bytes_per_second") : work->flop / peak;
    return seconds / (min_time * roofline->threads);
}

/* The nearest roof above a loop, or NULL. */
static const json_t *limit_of(const struct roofline_inputs *roofline, const struct loop_work *work,
                              double seconds)
{
    const json_t *limit = NULL;
    double nearest = INFINITY;
    for (size_t i = 0; i < json_array_size(roofline->roofs); i++) {
        const json_t *roof = json_array_get(roofline->roofs, i);
        const char *name = text_in(roof, "name");
        double speed_up = speed_up_at(roof, roofline, work, seconds);
        /* A loop slightly above a roof counts as at it. Simulated bytes from memory are less
         * exact, so they get more tolerance. */
        bool is_simulated_memory = strcmp(name, ROOF_MEMORY) == 0 && !isnan(work->memory_bytes);
        double min = is_simulated_memory ? 0.5 : 0.9;
        /* Far above the memory's roof, the loop may have had idle threads' bandwidth or their
         * cache, so its limit is unknown. */
        if (is_simulated_memory && speed_up < min && roofline->threads > 1)
            return NULL;
        if (speed_up >= min && speed_up < nearest && can_limit(name, work)) {
            nearest = speed_up;
            limit = roof;
        }
    }
    return limit;
}

static void add_loops(struct view_request *request, const struct roofline_inputs *roofline,
                      const struct metric_values *time, struct table *table)
{
    scope_columns_add(table, "Loop");
    size_t label = table_find_column(table, "label");
    TABLE_COLUMNS(
        table, COLUMN("loop", NULL, CELL_TEXT), COLUMN("seconds", "Time", CELL_SECONDS),
        COLUMN("flop", "Flop", CELL_COUNT), COLUMN("bytes", NULL, CELL_BYTES),
        COLUMN("iterations", NULL, CELL_COUNT), COLUMN("intensity", "Flop/byte", CELL_NUMBER),
        COLUMN("gflops", "GFLOP/s", CELL_NUMBER), COLUMN("roof", "Roof", CELL_TEXT),
        COLUMN("speed_up", "Headroom", CELL_NUMBER), COLUMN("counts", "Counts", CELL_TEXT),
        COLUMN("trips", "Trips", CELL_NUMBER), COLUMN("memory_bytes", "From memory", CELL_BYTES),
        INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    g_autoptr(GArray) loops = row_filter_scopes(request, time, 1 << SCOPE_LOOP, false, table);
    for (guint i = 0; i < loops->len; i++) {
        uint32_t loop = g_array_index(loops, uint32_t, i);
        double seconds = metric_value(request->db, time->metric,
                                      (double)metric_values_of_scope(time, loop).exclusive);
        if (seconds == 0)
            break;
        uint32_t context = metric_values_heaviest_context(time, loop);
        struct loop_work work = work_of(request->profile, roofline, loop, context);
        const char *name = answer_format(request->answer, "%s in %s", scope_name(request, loop),
                                         scope_label(request, request->db->scopes[loop].function));
        scope_columns_add_cells(table, request, loop);
        g_array_index(table->cells, union cell, i * table->columns->len + label).text = name;
        table_text(table, name);
        const double numbers[] = {seconds,
                                  work.flop,
                                  work.bytes,
                                  work.iterations,
                                  work.bytes > 0 ? work.flop / work.bytes : NAN,
                                  work.flop / seconds / 1e9};
        for (size_t n = 0; n < G_N_ELEMENTS(numbers); n++)
            table_number(table, numbers[n]);
        const json_t *limit = limit_of(roofline, &work, seconds);
        table_text(table, answer_format(request->answer, "%s", text_in(limit, "name")));
        table_number(table, limit ? fmax(speed_up_at(limit, roofline, &work, seconds), 1) : NAN);
        table_text(table, work.source);
        table_number(table, work.entries > 0 ? work.iterations / work.entries : NAN);
        table_number(table, work.memory_bytes);
        table_number(table, context);
    }
}

static void add_roofs(struct answer *answer, const struct roofline_inputs *roofline,
                      const json_t *file)
{
    const char *title =
        answer_format(answer, "Roofs of %s, with %.0f thread%s", text_in(file, "processor"),
                      roofline->threads, roofline->threads == 1 ? "" : "s");
    struct table *table = answer_table(answer, "roofs", title, TABLE_ROWS);
    TABLE_COLUMNS(
        table, COLUMN("roof", "Roof", CELL_TEXT), COLUMN("total", "All threads", CELL_NUMBER),
        COLUMN("per_thread", "Each thread", CELL_NUMBER), COLUMN("unit", "Unit", CELL_TEXT));
    for (size_t i = 0; i < json_array_size(roofline->roofs); i++) {
        const json_t *roof = json_array_get(roofline->roofs, i);
        double peak = number_in(roof, "flop_per_second");
        double total = (isnan(peak) ? number_in(roof, "bytes_per_second") : peak) / 1e9;
        table_text(table, answer_format(answer, "%s", text_in(roof, "name")));
        table_number(table, total);
        table_number(table, total / roofline->threads);
        table_text(table, isnan(peak) ? "GB/s" : "GFLOP/s");
    }
}

static json_t *read_file(struct result *result, struct error *error)
{
    if (!result_has(result, RESULT_ROOFLINE))
        return json_pack(
            "{ss}", "note",
            "There are no roofs: they are measured after a run with the setting `roofline`, "
            "if it succeeds.");
    g_autoptr(GBytes) text = result_read(result, RESULT_ROOFLINE, error);
    json_t *file =
        text ? json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL) : NULL;
    if (text && !file)
        error_set(error, EBADMSG, "%s of %s is damaged", RESULT_ROOFLINE, result_path(result));
    return file;
}

bool view_roofline(struct view_request *request, struct error *error)
{
    const struct database *db = request->db;
    if (!view_has_roofline(request->profile))
        return error_set(
            error, ENOENT,
            "this result has no roofline; make one with `profile-hpc roofline -- PROGRAM`");
    json_auto_t *file = read_file(db->result, error);
    /* Counts are of the whole run, so times must be too. */
    const struct selection everything = {0};
    g_autoptr(MetricValues) time =
        file ? metric_read(request->profile, metric_of(db, NULL), &everything, error) : NULL;
    int sampled = metric_of(db, INSTRUCTIONS_NAME);
    g_autoptr(MetricValues) instructions =
        time && sampled >= 0 ? metric_read(request->profile, sampled, &everything, error) : NULL;
    if (!time || (sampled >= 0 && !instructions))
        return false;

    g_autoptr(GHashTable) counted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const json_t *loops = json_object_get(file, "loops");
    for (size_t i = 0; i < json_array_size(loops); i++) {
        json_t *loop = json_array_get(loops, i);
        g_hash_table_insert(
            counted, g_strconcat(text_in(loop, "binary"), " ", text_in(loop, "address"), NULL),
            loop);
    }
    if (json_array_size(loops) > 0)
        drop_mismatched_functions(db, time, counted);
    struct roofline_inputs roofline = {json_object_get(file, "roofs"), number_in(file, "threads"),
                                       counted, instructions};
    struct table *table = answer_table(request->answer, "rows", NULL, TABLE_ROWS);
    add_loops(request, &roofline, time, table);
    bool is_simulated = json_object_get(json_array_get(loops, 0), "memory_bytes");
    if (roofline.roofs)
        table_remark(request->answer, table,
                     is_simulated ? "A bandwidth holds only the bytes that came through it in "
                                    "simulated caches, where L3 may stand for L2."
                                  : "A loop can reach a cache's roof only if its data fit there.");
    if (*text_in(file, "note"))
        table_remark(request->answer, table,
                     answer_format(request->answer, "%s", text_in(file, "note")));
    if (instructions)
        table_remark(request->answer, table,
                     "Operations and bytes are estimates, from sampled instructions.");
    table_remark(request->answer, table, "Times are sums over all threads, and rates are for one.");
    if (roofline.roofs)
        add_roofs(request->answer, &roofline, file);
    return true;
}
