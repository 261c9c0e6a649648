/* What was allocated, freed and never freed, and who held memory at the peak. */
#include "view/query/count_filter.h"
#include "view/views/registry.h"

bool view_has_memory(const struct profile *profile)
{
    return counted_has_family(profile->db, ADAPTER_HEAP);
}

static const struct column amount_columns[] = {
    [HEAP_BLOCKS] = {"allocations", "Allocations", .type = CELL_COUNT},
    [HEAP_ALLOCATED] = {"bytes_allocated", "Allocated", .type = CELL_BYTES},
    [HEAP_FREED] = {"bytes_freed", "Freed", .type = CELL_BYTES},
    [HEAP_LEAKED] = {"bytes_leaked", "Never freed", .type = CELL_BYTES},
    [HEAP_LEAKED_BLOCKS] = {"blocks_leaked", "Unfreed blocks", .type = CELL_COUNT},
    [HEAP_AT_PEAK] = {"bytes_at_peak", "At the peak", .type = CELL_BYTES},
};
enum { AMOUNT_COUNT = G_N_ELEMENTS(amount_columns) };

/* If `only` is not negative, the table shows and filters by that one amount. */
static void add_paths_table(const struct view_request *request, struct table *table,
                            const GArray *calls, int only)
{
    struct count_filter filter = count_filter_for_calls(request, table, calls);
    TABLE_COLUMNS(table, COLUMN("call", "Call", CELL_TEXT));
    for (int amount = 0; amount < AMOUNT_COUNT; amount++) {
        struct column column = amount_columns[amount];
        column.whole = amount == only ? share_denominator(filter.totals[amount]) : 0;
        /* A terminal would otherwise drop the last columns, and with them the leaks. */
        if (only < 0 && request->query.output_mode == OUTPUT_TERMINAL &&
            (amount == HEAP_BLOCKS || amount == HEAP_FREED || amount == HEAP_AT_PEAK))
            column.title = NULL;
        if (only < 0 || amount == only)
            table_columns(table, &column, 1);
    }
    counted_site_columns(table, true);
    for (guint i = 0; i < calls->len; i++) {
        const struct counted_call *call = &g_array_index(calls, struct counted_call, i);
        double judged[COUNTER_AMOUNTS] = {0};
        for (int amount = 0; amount < AMOUNT_COUNT; amount++)
            judged[amount] = only < 0 || amount == only ? call->amounts[amount] : 0;
        if ((only >= 0 && !judged[only]) || !count_filter_accept_call(&filter, call, judged))
            continue;
        table_text(table, call->name);
        for (int amount = 0; amount < AMOUNT_COUNT; amount++)
            if (only < 0 || amount == only)
                table_number(table, call->amounts[amount]);
        counted_site_cells(table, request, call, true);
    }
    count_filter_finish(&filter, NULL);
}

bool view_memory(struct view_request *request, struct error *error)
{
    g_autoptr(GArray) calls = counted_check_query(request, ADAPTER_HEAP, error)
                                  ? counted_calls(request, ADAPTER_HEAP, error)
                                  : NULL;
    if (!calls || !counted_check_paths(request, calls, error))
        return false;
    struct answer *answer = request->answer;
    counted_sort_calls(calls, HEAP_LEAKED, HEAP_ALLOCATED);
    add_paths_table(request, answer_table(answer, "rows", "By call path", TABLE_ROWS), calls, -1);
    counted_sort_calls(calls, HEAP_AT_PEAK, HEAP_ALLOCATED);
    add_paths_table(request,
                    answer_table(answer, "peak", "Held at each process's peak", TABLE_ROWS), calls,
                    HEAP_AT_PEAK);

    struct table *table = answer_table(answer, "totals", "In all", TABLE_RECORD);
    struct count_filter all = count_filter_for_calls(request, table, calls);
    for (int amount = 0; amount < AMOUNT_COUNT; amount++)
        record_number(table, amount_columns[amount], all.totals[amount]);
    if (!counted_all_ranks_exited(request->db))
        table->note =
            "Not every rank reached its exit, so what is never freed may have been in use.";
    return true;
}
