/* The hot loops, and what one iteration of each does. */
#include <inttypes.h>
#include <math.h>

#include "view/query/metric_columns.h"
#include "view/query/row_filter.h"
#include "view/query/scope_names.h"
#include "view/views/registry.h"

bool view_has_loops(const struct profile *profile)
{
    for (uint32_t scope = 0; scope < profile->db->scope_count; scope++)
        if (profile->db->scopes[scope].scope.kind == SCOPE_LOOP)
            return true;
    return false;
}

static void fact_columns(struct table *table, bool brief)
{
    TABLE_COLUMNS(
        table, COLUMN("address", NULL, CELL_TEXT), INTERNAL_COLUMN("vectors", "Vectors", CELL_TEXT),
        COLUMN("instructions", brief ? NULL : "Instr.", CELL_INTEGER),
        COLUMN("vector_bits", NULL, CELL_INTEGER),
        COLUMN("flop", brief ? NULL : "Flop", CELL_INTEGER),
        COLUMN("divisions", brief ? NULL : "Div.", CELL_INTEGER),
        COLUMN("loads", brief ? NULL : "Loads", CELL_INTEGER),
        COLUMN("stores", brief ? NULL : "Stores", CELL_INTEGER),
        COLUMN("bytes_loaded", NULL, CELL_INTEGER), COLUMN("bytes_stored", NULL, CELL_INTEGER));
}

static void fact_cells(struct table *table, struct answer *answer, const struct scope *scope)
{
    const struct loop_facts *loop = &scope->loop;
    const uint32_t facts[] = {loop->instructions, loop->vector_bits, loop->flop,
                              loop->divisions,    loop->loads,       loop->stores,
                              loop->bytes_loaded, loop->bytes_stored};
    table_text(table, answer_format(answer, "0x%" PRIx64, scope->address));
    if (loop->vector_bits)
        table_text(table, answer_format(answer, "%u-bit", loop->vector_bits));
    else
        table_text(table, loop->instructions ? "scalar" : "");
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        table_number(table, loop->instructions ? (double)facts[i] : NAN);
}

void loops_add_table(const struct view_request *request, const struct metric_columns *metrics,
                     bool brief, struct table *table)
{
    const struct metric_values *values = metric_columns_at(metrics, 0);
    scope_columns_add(table, "Loop");
    size_t label = table_find_column(table, "label");
    metric_columns_add(table, request, metrics);
    fact_columns(table, brief);
    TABLE_COLUMNS(table, INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    bool by_inclusive = query_sorts_by_inclusive(&request->query, NULL) > 0;
    g_autoptr(GArray) loops =
        row_filter_scopes(request, values, 1 << SCOPE_LOOP, by_inclusive, brief ? NULL : table);
    for (guint i = 0; i < loops->len; i++) {
        uint32_t loop = g_array_index(loops, uint32_t, i);
        const struct db_scope *scope = &request->db->scopes[loop];
        scope_columns_add_cells(table, request, loop);
        /* Outside a tree, a loop's label needs its function's name. */
        g_array_index(table->cells, union cell, i * table->columns->len + label).text =
            answer_format(request->answer, "%s in %s", scope_name(request, loop),
                          scope_label(request, scope->function));
        metric_columns_add_scope(table, request, metrics, loop);
        fact_cells(table, request->answer, &scope->scope);
        table_number(table, metric_values_heaviest_context(values, loop));
    }
}

bool view_loops(struct view_request *request, struct error *error)
{
    /* In the viewer, the columns of counted calls would push the loop's own off the screen. */
    bool sampled_only = request->query.output_mode == OUTPUT_VIEWER;
    AUTO_METRIC_COLUMNS metrics = {0};
    if (query_sorts_by_inclusive(&request->query, error) < 0 ||
        !metric_columns_init(&metrics, request, sampled_only, error))
        return false;
    struct table *table = answer_table(request->answer, "rows", NULL, TABLE_ROWS);
    loops_add_table(request, &metrics, false, table);
    if (!view_has_loops(request->profile))
        table->note = "No loop was found in the sampled code.";
    else if (request->query.output_mode != OUTPUT_SCRIPT)
        table_remark(request->answer, table, "The counts are of one iteration.");
    return true;
}
