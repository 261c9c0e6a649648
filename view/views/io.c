/* I/O by file and by call path. */
#include "view/query/count_filter.h"
#include "view/views/registry.h"

bool view_has_io(const struct profile *profile)
{
    return counted_has_family(profile->db, ADAPTER_IO);
}

static void add_table(const struct view_request *request, const GArray *rows, bool by_file,
                      const char *remark)
{
    struct table *table = answer_table(request->answer, by_file ? "files" : "paths",
                                       by_file ? "By file" : "By call path", TABLE_ROWS);
    struct count_filter filter = count_filter_for_calls(request, table, rows);
    TABLE_COLUMNS(table, COLUMN(by_file ? "file" : "call", by_file ? "File" : "Call", CELL_TEXT),
                  COLUMN("calls", "Calls", CELL_COUNT), COLUMN("reads", NULL, CELL_COUNT),
                  COLUMN("writes", NULL, CELL_COUNT), COLUMN("bytes_read", "Read", CELL_BYTES),
                  COLUMN("bytes_written", "Written", CELL_BYTES),
                  SHARE_COLUMN("seconds", "Time", CELL_SECONDS,
                               share_denominator(seconds_of(filter.totals[IO_TIME]))),
                  COLUMN("tiny_writes", "Tiny writes", CELL_COUNT));
    if (!by_file)
        counted_site_columns(table, true);
    for (guint i = 0; i < rows->len; i++) {
        const struct counted_call *row = &g_array_index(rows, struct counted_call, i);
        if (by_file ? !count_filter_accept(&filter, row->name, row->amounts)
                    : !count_filter_accept_call(&filter, row, row->amounts))
            continue;
        table_text(table, row->name);
        for (int amount = IO_CALLS; amount <= IO_TINY_WRITES; amount++)
            table_number(table, row->amounts[amount] * (amount == IO_TIME ? 1e-9 : 1));
        if (!by_file)
            counted_site_cells(table, request, row, true);
    }
    count_filter_finish(&filter, remark);
}

/* Sums the counters by file. A row is a struct counted_call that has the file's name. */
struct io_files {
    struct answer *answer;
    GHashTable *positions; /* by name; plus one */
    GArray *rows;
};

static void take_counter(const struct node_counter *counter, const struct db_stream *stream,
                         void *data)
{
    (void)stream;
    struct io_files *files = data;
    if (counter->kind != COUNTER_IO)
        return;
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(files->positions, counter->name));
    if (!position) {
        char *key = g_string_chunk_insert(files->answer->strings, counter->name);
        struct counted_call row = {
            .name = g_utf8_validate(key, -1, NULL)
                        ? key
                        : answer_keep(files->answer, g_utf8_make_valid(key, -1))};
        position = g_array_append_val(files->rows, row)->len;
        g_hash_table_insert(files->positions, key, GUINT_TO_POINTER(position));
    }
    struct counted_call *row = &g_array_index(files->rows, struct counted_call, position - 1);
    for (int i = 0; i < COUNTER_AMOUNTS; i++)
        row->amounts[i] += (double)counter->amounts[i];
}

bool view_io(struct view_request *request, struct error *error)
{
    if (!counted_check_query(request, ADAPTER_IO, error))
        return false;
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct counted_call));
    g_autoptr(GArray) calls = counted_calls(request, ADAPTER_IO, error);
    const char *note = NULL;
    if (!calls || !counted_check_paths(request, calls, error) ||
        !counted_visit_counters(request, take_counter,
                                &(struct io_files){request->answer, positions, files}, &note,
                                error))
        return false;
    counted_sort_calls(files, IO_TIME, IO_CALLS);
    counted_sort_calls(calls, IO_TIME, IO_CALLS);
    add_table(request, files, true, files->len || note ? note : "No I/O was counted.");
    add_table(request, calls, false, NULL);
    return true;
}
