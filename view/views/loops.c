/* The hot loops, and what one iteration of each does. */
#include <inttypes.h>
#include <math.h>

#include "view/query/columns.h"
#include "view/views/registry.h"

bool has_loops(const struct profile *profile)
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

static struct cost loop_cost(const struct amounts *amounts, size_t row, const void *loops)
{
    return amounts->of_scope[((const uint32_t *)loops)[row]];
}

void add_loops_table(const struct request *request, const struct metrics *metrics, bool brief,
                     struct table *table)
{
    const struct amounts *amounts = metrics_at(metrics, 0);
    place_columns(table, "Loop");
    size_t label = table_find_column(table, "label");
    cost_columns(table, request, metrics);
    fact_columns(table, brief);
    TABLE_COLUMNS(table, INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    bool by_inclusive = sorts_by_inclusive(&request->query, false, NULL) > 0;
    g_autoptr(GArray) loops =
        heaviest_scopes(request, amounts, 1 << SCOPE_LOOP, by_inclusive, brief ? NULL : table);
    for (guint i = 0; i < loops->len; i++) {
        uint32_t loop = g_array_index(loops, uint32_t, i);
        const struct db_scope *scope = &request->db->scopes[loop];
        place_cells(table, request, loop);
        /* Out of its tree, a loop needs its function's name. */
        g_array_index(table->cells, union cell, i * table->columns->len + label).text =
            answer_format(request->answer, "%s in %s", scope_name(request, loop),
                          scope_label(request, scope->function));
        scope_cost_cells(table, request, metrics, loop);
        fact_cells(table, request->answer, &scope->scope);
        table_number(table, heaviest_instance(request->profile, amounts, loop));
    }
    fill_further_costs(table, request, metrics, loop_cost, loops->data);
}

bool view_loops(struct request *request, struct error *error)
{
    AUTO_METRICS metrics = {0};
    if (sorts_by_inclusive(&request->query, false, error) < 0 ||
        !metrics_get(&metrics, request, error))
        return false;
    /* Counted calls would push the loop's own facts off the screen. */
    for (guint i = metrics.amounts->len; --i && request->query.audience == FOR_VIEWER;)
        if (counted_metric_of(&request->db->metrics[metrics_at(&metrics, i)->metric].metric))
            g_ptr_array_remove_index(metrics.amounts, i);
    struct table *table = answer_table(request->answer, "rows", NULL, TABLE_ROWS);
    add_loops_table(request, &metrics, false, table);
    if (!has_loops(request->profile))
        table->note = "No loop was found in the sampled code.";
    else if (request->query.audience != FOR_SCRIPT)
        table_remark(request->answer, table, "The counts are of one iteration.");
    return true;
}
