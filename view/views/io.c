/* I/O by file and by call path. */
#include "view/query/columns.h"
#include "view/query/row_filter.h"
#include "view/views/registry.h"

bool has_io(const struct profile *profile)
{
    return has_counts(profile->db, ADAPTER_IO);
}

static void add_table(const struct request *request, const GArray *rows, bool by_file,
                      const char *remark)
{
    struct table *table = answer_table(request->answer, by_file ? "files" : "paths",
                                       by_file ? "By file" : "By call path", TABLE_ROWS);
    struct sieve sieve = sieve_for_calls(request, table, rows);
    TABLE_COLUMNS(table, COLUMN(by_file ? "file" : "call", by_file ? "File" : "Call", CELL_TEXT),
                  COLUMN("calls", "Calls", CELL_COUNT), COLUMN("reads", NULL, CELL_COUNT),
                  COLUMN("writes", NULL, CELL_COUNT), COLUMN("bytes_read", "Read", CELL_BYTES),
                  COLUMN("bytes_written", "Written", CELL_BYTES),
                  SHARE_COLUMN("seconds", "Time", CELL_SECONDS,
                               whole_of(seconds_of((double)sieve.totals[IO_TIME]))),
                  COLUMN("tiny_writes", "Tiny writes", CELL_COUNT));
    if (!by_file)
        site_columns(table, true);
    for (guint i = 0; i < rows->len; i++) {
        const struct counted_call *row = &g_array_index(rows, struct counted_call, i);
        if (by_file ? !sieve_passes(&sieve, row->name, row->amounts)
                    : !site_passes(&sieve, row, row->amounts))
            continue;
        table_text(table, row->name);
        for (int amount = IO_CALLS; amount <= IO_TINY_WRITES; amount++)
            table_number(table, (double)row->amounts[amount] * (amount == IO_TIME ? 1e-9 : 1));
        if (!by_file)
            site_cells(table, request, row, true);
    }
    sieve_finish(&sieve, remark);
}

/* A file's row is a call by the file's name. */
struct files {
    struct answer *answer;
    GHashTable *positions; /* by name; plus one */
    GArray *rows;
};

static void take_counter(const struct node_counter *counter, const struct db_stream *stream,
                         void *data)
{
    (void)stream;
    struct files *files = data;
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
    add_amounts(g_array_index(files->rows, struct counted_call, position - 1).amounts,
                counter->amounts);
}

bool view_io(struct request *request, struct error *error)
{
    if (!counts_can_be_shown(request, ADAPTER_IO, error))
        return false;
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct counted_call));
    g_autoptr(GArray) calls = counted_calls(request, ADAPTER_IO, error);
    const char *note = NULL;
    if (!calls || !site_paths_fit(request, calls, error) ||
        !visit_counters(request, take_counter, &(struct files){request->answer, positions, files},
                        &note, error))
        return false;
    sort_calls(files, IO_TIME, IO_CALLS);
    sort_calls(calls, IO_TIME, IO_CALLS);
    add_table(request, files, true, files->len || note ? note : "No I/O was counted.");
    add_table(request, calls, false, NULL);
    return true;
}
