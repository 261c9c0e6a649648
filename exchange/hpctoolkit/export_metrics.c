/* The metrics of an exported database: their names, their section of meta.db, and their columns. */
#include "common/util/error.h"
#include "exchange/hpctoolkit/export.h"

/* hpcviewer takes 10,000 aliases in the YAML file. A metric has 3, or 30 with all statistics. */
enum { MAX_METRICS = 3333, MAX_METRICS_WITH_STATISTICS = 333, NO_BIT = 255 };

static const struct {
    const char *name;
    enum ht_scope_type type;
    uint8_t propagation_bit;
} scopes[HT_SCOPE_COUNT] = {
    [HT_POINT] = {"point", HT_TYPE_POINT, NO_BIT},
    [HT_IN_FUNCTION] = {"function", HT_TYPE_TRANSITIVE, 0},
    [HT_LEX_AWARE] = {"lex_aware", HT_TYPE_CUSTOM, NO_BIT},
    [HT_EXECUTION] = {"execution", HT_TYPE_EXECUTION, NO_BIT},
};

enum combiner { BY_SUM, BY_MINIMUM, BY_MAXIMUM };
static const char *const combiners[] = {"sum", "min", "max"};

static const struct {
    const char *formula;
    enum combiner combiner;
} statistics[HT_STATISTIC_COUNT] = {
    [HT_SUM] = {"$$", BY_SUM},         [HT_COUNT] = {"1", BY_SUM},
    [HT_SQUARES] = {"($$^2)", BY_SUM}, [HT_MINIMUM] = {"$$", BY_MINIMUM},
    [HT_MAXIMUM] = {"$$", BY_MAXIMUM},
};

/* "@N" stands for statistic N of the metric and scope. */
static const struct {
    const char *label, *render, *formula;
} variants[] = {
    {"Sum", "number, percent", "@0"},
    {"Mean", "number", "{/: [@0, @1]}"},
    {"StdDev", "number", "{sqrt: [{max: [0, {-: [{/: [@2, @1]}, {^: [{/: [@0, @1]}, 2]}]}]}]}"},
    {"Min", "number", "@3"},
    {"Max", "number", "@4"},
};

/* Hatchet takes three names for "time", and mixes up their metrics if it meets more than one. */
static char *metric_name(const struct metric *metric, bool *has_main)
{
    static const struct {
        const char *ours, *first, *later;
    } main_names[] = {{"CPUTIME", "CPUTIME", "CPU time"},
                      {"REALTIME", "REALTIME", "Real time"},
                      {"CYCLES", "cycles", "CPU cycles"}};
    const char *name = metric->name;
    for (size_t i = 0; i < G_N_ELEMENTS(main_names); i++) {
        if (g_ascii_strcasecmp(metric->name, main_names[i].ours) == 0) {
            name = *has_main ? main_names[i].later : main_names[i].first;
            *has_main = true;
        }
    }
    g_autofree char *ascii = ht_ascii(name);
    const char *unit = metric->unit == UNIT_NANOSECONDS ? " (sec)" : "";
    return g_strconcat(ascii, metric->unit == UNIT_BYTES ? " (B)" : unit, NULL);
}

bool ht_name_metrics(struct ht_export *export, struct error *error)
{
    const struct database *db = export->db;
    if (db->metric_count > MAX_METRICS)
        return error_set(error, EOVERFLOW,
                         "the result has %u metrics, and hpcviewer reads at most %d",
                         db->metric_count, MAX_METRICS);
    export->statistic_count =
        db->metric_count <= MAX_METRICS_WITH_STATISTICS ? HT_STATISTIC_COUNT : 1;
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_main = false;
    for (uint32_t metric = 0; metric < db->metric_count; metric++) {
        char *name = metric_name(&db->metrics[metric].metric, &has_main);
        while (g_hash_table_contains(taken, name)) {
            g_autofree char *repeated = name;
            name = g_strdup_printf("%s #%u", repeated, metric + 1);
        }
        g_hash_table_add(taken, name);
        g_ptr_array_add(export->metric_names, name);
    }
    return true;
}

static enum ht_scope first_scope(enum ht_statistic statistic)
{
    return statistic == HT_SUM ? HT_POINT : HT_IN_FUNCTION;
}

/* Puts what a metric's record points to, and the record itself in `records`. */
static void put_metric(const struct ht_export *export, uint32_t metric, uint64_t scope_records,
                       const uint64_t *formulas, struct buffer *file, struct buffer *records)
{
    uint64_t name = ht_put_string(file, export->metric_names->pdata[metric]);
    uint64_t series = ht_begin_section(file);
    for (uint64_t scope = 0; scope < HT_SCOPE_COUNT; scope++)
        HT_PUT(file, "82", scope_records + scope * HT_SCOPE_SIZE,
               ht_metric_id(export, metric, scope, HT_SUM));
    uint64_t summaries = file->size;
    for (enum ht_statistic statistic = 0; statistic < export->statistic_count; statistic++)
        for (uint64_t scope = first_scope(statistic); scope < HT_SCOPE_COUNT; scope++)
            HT_PUT(file, "8812", scope_records + scope * HT_SCOPE_SIZE, formulas[statistic],
                   statistics[statistic].combiner, ht_metric_id(export, metric, scope, statistic));
    HT_PUT(records, "88822", name, series, summaries, HT_SCOPE_COUNT,
           (file->size - summaries) / HT_STATISTIC_SIZE);
}

void ht_put_metrics(const struct ht_export *export, struct buffer *file)
{
    uint64_t start = ht_begin_section(file), names[HT_SCOPE_COUNT], formulas[HT_STATISTIC_COUNT];
    HT_PUT(file, "8888", 0, 0, 0, 0);
    for (enum ht_scope scope = 0; scope < HT_SCOPE_COUNT; scope++)
        names[scope] = ht_put_string(file, scopes[scope].name);
    for (enum ht_statistic statistic = 0; statistic < HT_STATISTIC_COUNT; statistic++)
        formulas[statistic] = ht_put_string(file, statistics[statistic].formula);
    uint64_t scope_records = ht_begin_section(file);
    for (enum ht_scope scope = 0; scope < HT_SCOPE_COUNT; scope++)
        HT_PUT(file, "811", names[scope], scopes[scope].type, scopes[scope].propagation_bit);

    AUTO_BUFFER records = {0};
    AUTO_BUFFER header = {0};
    for (uint32_t metric = 0; metric < export->db->metric_count; metric++)
        put_metric(export, metric, scope_records, formulas, file, &records);
    HT_PUT(&header, "84111821", file->size, export->db->metric_count, HT_METRIC_SIZE,
           HT_SERIES_SIZE, HT_STATISTIC_SIZE, scope_records, HT_SCOPE_COUNT, HT_SCOPE_SIZE);
    buffer_put(file, records.data, records.size);
    file->failed |= records.failed || header.failed;
    if (!file->failed)
        memcpy(file->data + start, header.data, header.size);
    ht_end_section(file, HT_METRICS, start);
}

static char *yaml_quote(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "'", -1);
    g_autofree char *doubled = g_strjoinv("''", parts);
    return g_strconcat("'", doubled, "'", NULL);
}

static void put_inputs(const struct ht_export *export, uint32_t metric, GString *yaml)
{
    g_autofree char *name = yaml_quote(export->metric_names->pdata[metric]);
    for (enum ht_statistic statistic = 0; statistic < export->statistic_count; statistic++)
        for (enum ht_scope scope = HT_IN_FUNCTION; scope < HT_SCOPE_COUNT; scope++)
            g_string_append_printf(yaml,
                                   "  - &id%u\n    metric: %s\n    scope: %s\n"
                                   "    formula: '%s'\n    combine: %s\n",
                                   ht_metric_id(export, metric, scope, statistic), name,
                                   scopes[scope].name, statistics[statistic].formula,
                                   combiners[statistics[statistic].combiner]);
}

static void put_formula(const struct ht_export *export, uint32_t metric, enum ht_scope scope,
                        const char *formula, GString *yaml)
{
    g_string_append_printf(yaml, "%s            %s: ",
                           scope == HT_EXECUTION   ? "          inclusive:\n"
                           : scope == HT_LEX_AWARE ? "          exclusive:\n"
                                                   : "",
                           scope == HT_LEX_AWARE ? "custom" : "standard");
    for (; *formula; formula++)
        if (*formula == '@')
            g_string_append_printf(yaml, "*id%u",
                                   ht_metric_id(export, metric, scope, *++formula - '0'));
        else
            g_string_append_c(yaml, *formula);
    g_string_append_c(yaml, '\n');
}

static void put_root(const struct ht_export *export, uint32_t metric, GString *yaml)
{
    const struct metric *own = &export->db->metrics[metric].metric;
    g_autofree char *name = yaml_quote(export->metric_names->pdata[metric]);
    bool stands_in = *own->asked_for && !g_str_equal(own->name, own->asked_for);
    g_string_append_printf(yaml, "  - name: %s\n    description: %s\n    variants:\n", name,
                           stands_in ? "Measured in place of an event that could not be counted"
                                     : name);
    for (size_t i = 0; i < (export->statistic_count > 1 ? G_N_ELEMENTS(variants) : 1); i++) {
        g_string_append_printf(yaml, "      %s:\n        render: [%s]\n        formula:\n",
                               variants[i].label, variants[i].render);
        for (enum ht_scope scope = HT_EXECUTION; scope > HT_POINT; scope--)
            put_formula(export, metric, scope, variants[i].formula, yaml);
    }
}

bool ht_write_yaml(const struct ht_export *export, struct error *error)
{
    g_autoptr(GString) yaml = g_string_new("version: 0\ninputs:\n");
    for (uint32_t metric = 0; metric < export->db->metric_count; metric++)
        put_inputs(export, metric, yaml);
    g_string_append(yaml, "roots:\n");
    for (uint32_t metric = 0; metric < export->db->metric_count; metric++)
        put_root(export, metric, yaml);
    return output_file(export->directory, "metrics/default.yaml", yaml->str, yaml->len, error);
}
