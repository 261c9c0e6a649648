/* The two runs, what changed most between them, and the change by function. */
#include <math.h>

#include "common/containers/intern.h"
#include "view/diff/comparison.h"
#include "view/query/row_filter.h"
#include "view/query/scope_names.h"
#include "view/render/number_format.h"

enum { MAX_FINDINGS = 3, MAX_DISPLAYED_FUNCTIONS = 12 };
/* A finding needs this share of the whole, and this many standard deviations of the sampling. */
#define MIN_SHARE 0.02
#define MIN_DEVIATIONS 3

/* A function's own cost. A call of MPI or of a library has one for each function that makes it. */
struct diff_function {
    uint32_t node, caller; /* where it changed most; the caller is 0 for the program's own code */
    double largest;
    struct diff_cost cost;
    double change;
};

/* For each node, itself or its nearest ancestor that is the program's own code; else 0. */
static uint32_t *find_own_nodes(const struct comparison *comparison)
{
    uint32_t *own = g_new0(uint32_t, comparison->nodes->len);
    for (uint32_t node = 1; node < comparison->nodes->len; node++) {
        const struct diff_node *at = diff_node_at(comparison, node);
        own[node] =
            is_library_code(comparison->profiles[at->side], at->context) ? own[at->parent] : node;
    }
    return own;
}

static int larger_change_first(gconstpointer left, gconstpointer right)
{
    double a = fabs(((const struct diff_function *)left)->change);
    double b = fabs(((const struct diff_function *)right)->change);
    return (a < b) - (a > b);
}

static GArray *list_functions(const struct comparison *comparison)
{
    GArray *functions = g_array_new(false, true, sizeof(struct diff_function));
    g_auto(InternTable) numbering = {0};
    g_autofree uint32_t *own = find_own_nodes(comparison);
    for (uint32_t node = 1; node < comparison->nodes->len; node++) {
        struct diff_cost cost = {0};
        diff_cost_add(&cost, comparison, node);
        if (cost.of[BEFORE] + cost.of[AFTER] == 0)
            continue;
        uint32_t frame = diff_node_at(comparison, node)->frame;
        uint32_t caller = own[frame] == frame ? 0 : diff_node_at(comparison, own[frame])->frame;
        uint32_t number = intern_add_triple(&numbering, diff_node_at(comparison, frame)->identity,
                                            diff_node_at(comparison, caller)->identity, 0);
        g_array_set_size(functions, numbering.count);
        struct diff_function *function = &g_array_index(functions, struct diff_function, number);
        diff_cost_add(&function->cost, comparison, node);
        function->change = diff_change(comparison, function->cost);
        if (fabs(diff_change(comparison, cost)) >= function->largest) {
            function->largest = fabs(diff_change(comparison, cost));
            function->node = frame;
            function->caller = caller;
        }
    }
    g_array_sort(functions, larger_change_first);
    return functions;
}

static const struct view_request *request_at(const struct diff_writer *writer, uint32_t node)
{
    return &writer->requests[diff_node_at(writer->comparison, node)->side];
}

static const char *label_at(const struct diff_writer *writer, uint32_t node)
{
    return scope_label(request_at(writer, node), diff_node_scope(writer->comparison, node));
}

static struct short_text format_value(const struct diff_writer *writer, double amount)
{
    return format_number(amount,
                         metric_type(writer->requests[AFTER].db, writer->requests[AFTER].metric));
}

static const char *metric_name(const struct diff_writer *writer)
{
    return writer->requests[AFTER].db->metrics[writer->requests[AFTER].metric].metric.name;
}

/* The number of samples in a function varies from run to run by about its square root. */
static bool is_significant(const struct comparison *comparison, struct diff_cost cost)
{
    double growth = comparison->growth, change = diff_change(comparison, cost);
    double variance = cost.of[AFTER] * comparison->sample[AFTER] +
                      cost.of[BEFORE] * comparison->sample[BEFORE] * growth * growth;
    return (comparison->scaling == NO_SCALING ? fabs(change) : change) >=
           MAX(MIN_SHARE * comparison->whole, MIN_DEVIATIONS * sqrt(variance));
}

static const char *finding_text(const struct diff_writer *writer,
                                const struct diff_function *function)
{
    const char *name = label_at(writer, function->node);
    if (function->caller)
        name =
            answer_format(writer->answer, "%s from %s", name, label_at(writer, function->caller));
    struct short_text size = format_value(writer, fabs(function->change));
    struct short_text share =
        format_number(fabs(function->change) / writer->comparison->whole, CELL_FRACTION);
    if (writer->comparison->scaling != NO_SCALING)
        return answer_format(writer->answer,
                             "%s does not scale: it wastes %s, %s of the larger run.", name,
                             size.text, share.text);
    return answer_format(writer->answer, "%s costs %s %s, %s of the earlier run.", name, size.text,
                         function->change > 0 ? "more" : "less", share.text);
}

static void add_findings(const struct diff_writer *writer, const GArray *functions)
{
    const struct comparison *comparison = writer->comparison;
    struct table *table = answer_table(writer->answer, "findings", "Findings", TABLE_SENTENCES);
    TABLE_COLUMNS(table, COLUMN("name", NULL, CELL_TEXT), COLUMN("change", NULL, CELL_NUMBER),
                  COLUMN("percent", NULL, CELL_NUMBER), COLUMN("text", "Finding", CELL_TEXT),
                  COLUMN("evidence", "Evidence", CELL_TEXT),
                  INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    for (guint i = 0; i < functions->len && table_row_count(table) < MAX_FINDINGS; i++) {
        const struct diff_function *function = &g_array_index(functions, struct diff_function, i);
        if (!is_significant(comparison, function->cost))
            continue;
        const double *cost = function->cost.of;
        table_text(table, scope_name(request_at(writer, function->node),
                                     diff_node_scope(comparison, function->node)));
        table_number(table, function->change);
        table_number(table, 100 * function->change / comparison->whole);
        table_text(table, finding_text(writer, function));
        table_text(table,
                   answer_format(writer->answer, "Over all threads, its own %s is %s where %s %s.",
                                 metric_name(writer), format_value(writer, cost[AFTER]).text,
                                 comparison->scaling == NO_SCALING ? "it was"
                                                                   : "perfect scaling would give",
                                 format_value(writer, cost[BEFORE] * comparison->growth).text));
        table_number(table, function->node);
    }
    if (!table_row_count(table))
        table->note = comparison->scaling == NO_SCALING ? "No function's change stands out."
                                                        : "No function's loss stands out.";
}

static void add_functions(const struct diff_writer *writer, const GArray *functions)
{
    const struct query *query = &writer->query;
    struct table *table =
        answer_table(writer->answer, "functions", "By function, without its callees", TABLE_ROWS);
    scope_columns_add(table, "Function");
    diff_change_columns(writer, table);
    TABLE_COLUMNS(table, COLUMN("caller", "Called from", CELL_TEXT),
                  INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    struct row_filter filter = row_filter_new(query);
    if (query->output_mode != OUTPUT_SCRIPT)
        filter.limit = MIN(filter.limit, MAX_DISPLAYED_FUNCTIONS);
    for (guint i = 0; i < functions->len; i++) {
        const struct diff_function *function = &g_array_index(functions, struct diff_function, i);
        if (!row_filter_accept(&filter, row_filter_is_large(&filter, fabs(function->change),
                                                            writer->comparison->whole)))
            break;
        scope_columns_add_cells(table, request_at(writer, function->node),
                                diff_node_scope(writer->comparison, function->node));
        diff_change_cells(writer, table, function->cost);
        table_text(table, function->caller ? label_at(writer, function->caller) : "");
        table_number(table, function->node);
    }
}

static const char *headline(const struct diff_writer *writer, double change)
{
    const struct comparison *comparison = writer->comparison;
    struct short_text share = format_number(fabs(change) / comparison->whole, CELL_FRACTION);
    if (comparison->scaling == NO_SCALING)
        return answer_format(writer->answer, "%s over all threads went from %s to %s, %s %s.",
                             metric_name(writer),
                             format_value(writer, comparison->total[BEFORE]).text,
                             format_value(writer, comparison->total[AFTER]).text, share.text,
                             change >= 0 ? "more" : "less");
    return answer_format(writer->answer, "%s scaling by %.3g: %s of the larger run's %s is %s.",
                         comparison->scaling == WEAK_SCALING ? "Weak" : "Strong",
                         comparison->factor, share.text, metric_name(writer),
                         change >= 0 ? "lost" : "gained");
}

static void add_job(const struct diff_writer *writer)
{
    static const char *const scalings[] = {"none", "strong", "weak"};
    const struct comparison *comparison = writer->comparison;
    double change = diff_change(
        comparison, (struct diff_cost){{comparison->total[BEFORE], comparison->total[AFTER]}});
    const char *program = database_manifest_text(writer->requests[AFTER].db, "program");
    const char *line = headline(writer, change);
    struct table *table =
        answer_table(writer->answer, "job", answer_format(writer->answer, "%s: %s", program, line),
                     TABLE_RECORD);
    record_text(table, COLUMN("headline", NULL, CELL_TEXT), line);
    record_text(table, COLUMN("program", NULL, CELL_TEXT), program);
    for (enum side side = BEFORE; side < SIDES; side++)
        record_text(table,
                    side == BEFORE ? COLUMN("before", "Before", CELL_TEXT)
                                   : COLUMN("after", "After", CELL_TEXT),
                    result_path(writer->requests[side].db->result));
    record_text(table, COLUMN("metric", NULL, CELL_TEXT), metric_name(writer));
    record_text(table, COLUMN("scaling", NULL, CELL_TEXT), scalings[comparison->scaling]);
    record_number(table, COLUMN("factor", NULL, CELL_NUMBER), comparison->factor);
    record_number(table, COLUMN("change", NULL, CELL_NUMBER), change);
    record_number(table, COLUMN("change_fraction", NULL, CELL_FRACTION),
                  change / comparison->whole);
}

static void add_runs(const struct diff_writer *writer)
{
    const struct comparison *comparison = writer->comparison;
    struct table *table = answer_table(writer->answer, "runs", "The runs", TABLE_ROWS);
    TABLE_COLUMNS(table, COLUMN("run", "Run", CELL_TEXT), COLUMN("ranks", "Ranks", CELL_INTEGER),
                  COLUMN("threads", "Working threads", CELL_INTEGER),
                  COLUMN("seconds", "Time", CELL_SECONDS),
                  COLUMN("total", metric_name(writer),
                         metric_type(writer->requests[AFTER].db, comparison->metrics[AFTER])),
                  COLUMN("idle_threads", NULL, CELL_INTEGER), COLUMN("ending", NULL, CELL_TEXT));
    GString *note = g_string_new(NULL);
    if (comparison->idle_threads[BEFORE] || comparison->idle_threads[AFTER])
        g_string_append(note, "Threads that only slept are left out. ");
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct database *db = writer->requests[side].db;
        const char *ending = database_manifest_text(db, "ending");
        table_text(table, side == BEFORE ? "before" : "after");
        table_number(table, db->rank_count);
        table_number(table, comparison->threads[side]);
        table_number(table, db->duration ? seconds_of((double)db->duration) : NAN);
        table_number(table, comparison->total[side]);
        table_number(table, comparison->idle_threads[side]);
        table_text(table, ending);
        if (*ending)
            g_string_append_printf(note, "%s: %s ", side == BEFORE ? "Before" : "After", ending);
    }
    const char *text = answer_keep(writer->answer, g_strchomp(g_string_free(note, false)));
    table->note = *text ? text : NULL;
}

void diff_add_summary(const struct diff_writer *writer)
{
    g_autoptr(GArray) functions = list_functions(writer->comparison);
    add_job(writer);
    add_runs(writer);
    add_findings(writer, functions);
    add_functions(writer, functions);
}
