/* The MPI view of a run that counted its calls. */
#include "view/query/count_filter.h"
#include "view/views/registry.h"

static void add_calls_table(const struct view_request *request, const GArray *calls, bool by_site)
{
    struct table *table = answer_table(request->answer, by_site ? "rows" : "calls",
                                       by_site ? "By call site" : "By call", TABLE_ROWS);
    struct count_filter filter = count_filter_for_calls(request, table, calls);
    TABLE_COLUMNS(table, COLUMN("call", "Call", CELL_TEXT), COLUMN("calls", "Calls", CELL_COUNT),
                  COLUMN("bytes_sent", "Sent", CELL_BYTES),
                  COLUMN("bytes_received", "Received", CELL_BYTES),
                  SHARE_COLUMN("seconds", "Time", CELL_SECONDS,
                               share_denominator(seconds_of(filter.totals[MPI_TIME]))));
    if (by_site)
        counted_site_columns(table, false);
    for (guint i = 0; i < calls->len; i++) {
        const struct counted_call *call = &g_array_index(calls, struct counted_call, i);
        if (by_site ? !count_filter_accept_call(&filter, call, call->amounts)
                    : !count_filter_accept(&filter, call->name, call->amounts))
            continue;
        table_text(table, call->name);
        for (int amount = MPI_CALL_COUNT; amount <= MPI_RECEIVED; amount++)
            table_number(table, call->amounts[amount]);
        table_number(table, seconds_of(call->amounts[MPI_TIME]));
        if (by_site)
            counted_site_cells(table, request, call, false);
    }
    count_filter_finish(&filter, NULL);
    if (!calls->len && by_site)
        table->note = "No call of MPI was counted. A statically linked MPI cannot be wrapped.";
}

/* The messages of one call and size class, or of one sender (`first`) and receiver
 * (`second`). */
struct message_flow {
    uint32_t first, second;
    const char *call;
    uint64_t messages, bytes;
};

struct message_flows {
    const struct view_request *request;
    GHashTable *sizes; /* struct message_flow, by context and class */
    GArray *pairs;
};

static guint flow_hash(const void *pointer)
{
    const struct message_flow *flow = pointer;
    return flow->first * 65599 + flow->second;
}

static gboolean same_flow(const void *a, const void *b)
{
    const struct message_flow *x = a, *y = b;
    return x->first == y->first && x->second == y->second;
}

static void take_counter(const struct node_counter *counter, const struct db_stream *stream,
                         void *data)
{
    struct message_flows *flows = data;
    struct message_flow flow = {.second = counter->key,
                                .messages = counter->amounts[MESSAGE_COUNT],
                                .bytes = counter->amounts[MESSAGE_BYTES]};
    if (counter->kind == COUNTER_PEER) {
        flow.first = flows->request->db->ranks[stream->rank].rank;
        g_array_append_val(flows->pairs, flow);
    } else if (counter->kind == COUNTER_SIZE && counter->key <= 64) {
        flow.first = counter->context;
        struct message_flow *sum = g_hash_table_lookup(flows->sizes, &flow);
        if (!sum) {
            sum = g_new(struct message_flow, 1);
            *sum = (struct message_flow){.first = flow.first, .second = flow.second};
            g_hash_table_add(flows->sizes, sum);
        }
        sum->messages += flow.messages;
        sum->bytes += flow.bytes;
    }
}

static int by_key(const void *a, const void *b)
{
    const struct message_flow *x = a, *y = b;
    if (x->first != y->first)
        return x->first < y->first ? -1 : 1;
    return g_strcmp0(x->call, y->call) ?: (x->second > y->second) - (x->second < y->second);
}

static int more_bytes_first(const void *a, const void *b)
{
    const struct message_flow *x = a, *y = b;
    return (x->bytes < y->bytes) - (x->bytes > y->bytes);
}

/* Sorts the flows, and merges those that have the same key. */
static void sort_and_merge(GArray *flows)
{
    g_array_sort(flows, by_key);
    struct message_flow *list = (struct message_flow *)flows->data;
    guint kept = 0;
    for (guint i = 0; i < flows->len; i++) {
        if (kept && by_key(&list[kept - 1], &list[i]) == 0) {
            list[kept - 1].messages += list[i].messages;
            list[kept - 1].bytes += list[i].bytes;
        } else {
            list[kept++] = list[i];
        }
    }
    g_array_set_size(flows, kept);
}

static struct count_filter flow_filter(const struct view_request *request, struct table *table,
                                       const GArray *flows)
{
    struct count_filter filter = count_filter_new(request, table);
    for (guint i = 0; i < flows->len; i++) {
        filter.totals[MESSAGE_COUNT] +=
            (double)g_array_index(flows, struct message_flow, i).messages;
        filter.totals[MESSAGE_BYTES] += (double)g_array_index(flows, struct message_flow, i).bytes;
    }
    TABLE_COLUMNS(table,
                  SHARE_COLUMN("messages", "Messages", CELL_COUNT,
                               share_denominator(filter.totals[MESSAGE_COUNT])),
                  SHARE_COLUMN("bytes", "Bytes", CELL_BYTES,
                               share_denominator(filter.totals[MESSAGE_BYTES])));
    return filter;
}

static bool flow_passes(struct count_filter *filter, const struct message_flow *flow)
{
    return count_filter_accept(
        filter, flow->call, (double[COUNTER_AMOUNTS]){(double)flow->messages, (double)flow->bytes});
}

static void flow_cells(struct table *table, const struct message_flow *flow)
{
    table_number(table, (double)flow->messages);
    table_number(table, (double)flow->bytes);
}

static void add_sizes_table(const struct view_request *request, GHashTable *by_context,
                            const char *remark)
{
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(struct message_flow));
    g_autoptr(GList) all = g_hash_table_get_keys(by_context);
    for (const GList *link = all; link; link = link->next) {
        struct message_flow flow = *(const struct message_flow *)link->data;
        flow.call = counted_mpi_call(request, flow.first);
        flow.first = 0;
        g_array_append_val(sizes, flow);
    }
    sort_and_merge(sizes);
    struct table *table = answer_table(request->answer, "sizes", "Sizes sent", TABLE_ROWS);
    TABLE_COLUMNS(table, COLUMN("call", "Call", CELL_TEXT),
                  COLUMN("at_least", "At least", CELL_BYTES), COLUMN("below", "Below", CELL_BYTES));
    struct count_filter filter = flow_filter(request, table, sizes);
    for (guint i = 0; i < sizes->len; i++) {
        const struct message_flow *flow = &g_array_index(sizes, struct message_flow, i);
        if (!flow_passes(&filter, flow))
            continue;
        double min = flow->second ? (double)(UINT64_C(1) << (flow->second - 1)) : 0;
        table_text(table, flow->call);
        table_number(table, min);
        table_number(table, MAX(2 * min, 1));
        flow_cells(table, flow);
    }
    count_filter_finish(&filter, remark);
}

static void add_pairs_table(const struct view_request *request, struct table *table,
                            const GArray *pairs, const char *remark)
{
    TABLE_COLUMNS(table, COLUMN("from", "From rank", CELL_INTEGER),
                  COLUMN("to", "To rank", CELL_INTEGER));
    struct count_filter filter = flow_filter(request, table, pairs);
    for (guint i = 0; i < pairs->len; i++) {
        const struct message_flow *pair = &g_array_index(pairs, struct message_flow, i);
        if (table->style == TABLE_DRAWING ? !pair->messages : !flow_passes(&filter, pair))
            continue;
        table_number(table, pair->first);
        table_number(table, pair->second);
        flow_cells(table, pair);
    }
    count_filter_finish(&filter, remark);
}

/* Each cell of a large job's matrix stands for several ranks, and is named after the first. */
static void add_matrix(const struct view_request *request, const GArray *pairs)
{
    enum { MAX_CELLS = 96 };
    const struct message_flow *list = (struct message_flow *)pairs->data;
    uint64_t ranks = 1;
    for (guint i = 0; i < pairs->len; i++)
        ranks = MAX(ranks, (uint64_t)MAX(list[i].first, list[i].second) + 1);
    uint32_t step = (ranks + MAX_CELLS - 1) / MAX_CELLS;
    g_autoptr(GArray) cells = g_array_new(FALSE, TRUE, sizeof(struct message_flow));
    g_array_set_size(cells, MAX_CELLS * MAX_CELLS);
    for (guint i = 0; i < pairs->len; i++) {
        uint32_t row = list[i].first / step, column = list[i].second / step;
        struct message_flow *cell =
            &g_array_index(cells, struct message_flow, row * MAX_CELLS + column);
        *cell =
            (struct message_flow){row * step, column * step, NULL,
                                  cell->messages + list[i].messages, cell->bytes + list[i].bytes};
    }
    add_pairs_table(request, answer_table(request->answer, "matrix", NULL, TABLE_DRAWING), cells,
                    NULL);
    struct table *grid = answer_table(request->answer, "grid", NULL, TABLE_DRAWING);
    record_number(grid, COLUMN("ranks", NULL, CELL_INTEGER), (double)ranks);
    record_number(grid, COLUMN("step", NULL, CELL_INTEGER), step);
}

bool view_counted_mpi(struct view_request *request, struct error *error)
{
    g_autoptr(GArray) calls = counted_calls(request, ADAPTER_MPI, error);
    if (!calls)
        return false;
    for (int by_site = 1; by_site >= 0; by_site--) {
        counted_sort_calls(calls, MPI_TIME, MPI_CALL_COUNT);
        counted_merge_calls(request->db, calls, by_site);
        counted_sort_calls(calls, MPI_TIME, MPI_CALL_COUNT);
        add_calls_table(request, calls, by_site);
    }

    g_autoptr(GHashTable) sizes = g_hash_table_new_full(flow_hash, same_flow, g_free, NULL);
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(struct message_flow));
    const char *note = NULL;
    if (!counted_visit_counters(request, take_counter,
                                &(struct message_flows){request, sizes, pairs}, &note, error))
        return false;
    sort_and_merge(pairs);
    g_array_sort(pairs, more_bytes_first);
    add_sizes_table(request, sizes, note);
    add_pairs_table(request,
                    answer_table(request->answer, "peers", "Who sends to whom", TABLE_ROWS), pairs,
                    note);
    if (request->query.output_mode == OUTPUT_VIEWER)
        add_matrix(request, pairs);
    return true;
}
