/* What only the counts of `io` and MEMLEAK can show. */
#include "view/query/counted.h"
#include "view/analysis/findings/findings.h"
#include "view/render/number_format.h"

/* Finds the thread with most of this call's tiny writes, and returns the file that got most of
 * them. */
static const char *file_written(const struct view_request *request, const struct counted_call *call,
                                struct error *error)
{
    struct database *db = request->db;
    struct spread spread;
    if (!database_spread(db, counted_metric(db, ADAPTER_IO, IO_TINY_WRITES), OVER_STREAMS,
                         call->context, &spread, error))
        return NULL;
    uint32_t stream = spread.at_maximum;
    g_autoptr(NodeReader) reader =
        node_reader_open(db, db->ranks[db->streams[stream].rank].node, error);
    AUTO_BUFFER read = {0};
    if (!reader || !node_reader_counters(reader, stream, &read, error))
        return NULL;
    const struct node_counter *counters = (const struct node_counter *)read.data, *max = NULL;
    for (size_t i = 0; i < read.size / sizeof *counters; i++)
        if (counters[i].kind == COUNTER_IO && counters[i].context >= call->context &&
            counters[i].context < db->subtree_end[call->context] &&
            (!max || counters[i].amounts[IO_TINY_WRITES] > max->amounts[IO_TINY_WRITES]))
            max = &counters[i];
    return max ? answer_keep(request->answer, g_utf8_make_valid(max->name, -1)) : "a file";
}

bool find_tiny_writes(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    enum { MIN_TINY_WRITES = 1000 };
    const struct view_request *request = analysis->request;
    if (!counted_has_family(request->db, ADAPTER_IO) || analysis->clocks.wall <= 0)
        return true;
    g_autoptr(GArray) calls = counted_calls(request, ADAPTER_IO, error);
    if (!calls)
        return false;
    counted_sort_calls(calls, IO_TIME, IO_CALLS);
    const struct counted_call *worst = NULL;
    double sums[COUNTER_AMOUNTS] = {0};
    for (guint i = 0; i < calls->len; i++) {
        const struct counted_call *call = &g_array_index(calls, struct counted_call, i);
        if (call->amounts[IO_TINY_WRITES] > call->amounts[IO_CALLS] / 4) {
            worst = worst ?: call;
            counted_add(sums, call->amounts);
        }
    }
    if (sums[IO_TINY_WRITES] < MIN_TINY_WRITES)
        return true;
    const char *file = file_written(request, worst, error);
    if (!file)
        return false;
    double seconds = seconds_of(sums[IO_TIME]);
    finding->share = MIN(seconds / analysis->clocks.wall, 1);
    finding->context = worst->context;
    finding->text = answer_format(
        request->answer, "Tiny writes take %.0f%% of the time: %s of %s on average.",
        100 * finding->share, format_count(saturated(sums[IO_TINY_WRITES]), "write").text,
        format_number(sums[IO_TINY_BYTES] / sums[IO_TINY_WRITES], CELL_BYTES).text);
    finding->evidence = answer_format(
        request->answer,
        "They take %s. The largest part is in %s, to %s. Gather them in a buffer, "
        "and flush it seldom.",
        format_number(seconds, CELL_SECONDS).text, counted_phrase(request, worst), file);
    return true;
}

/* A call that is made once in each rank may be keeping its block to the end on purpose. */
static bool find_never_freed(const struct analysis *analysis, bool is_repeated,
                             struct finding *finding, struct error *error)
{
    enum { MIN_BYTES = 256 << 10 };
    const struct view_request *request = analysis->request;
    if (!counted_has_family(request->db, ADAPTER_HEAP) || !counted_all_ranks_exited(request->db))
        return true;
    g_autoptr(GArray) calls = counted_calls(request, ADAPTER_HEAP, error);
    if (!calls)
        return false;
    counted_sort_calls(calls, HEAP_LEAKED, HEAP_LEAKED_BLOCKS);
    const struct counted_call *worst = NULL;
    double sums[COUNTER_AMOUNTS] = {0}, peak = 0;
    for (guint i = 0; i < calls->len; i++) {
        const struct counted_call *call = &g_array_index(calls, struct counted_call, i);
        peak += call->amounts[HEAP_AT_PEAK];
        if (!call->is_by_runtime &&
            is_repeated == (call->amounts[HEAP_LEAKED_BLOCKS] > request->db->rank_count)) {
            worst = worst ?: call;
            counted_add(sums, call->amounts);
        }
    }
    if (!worst || worst->amounts[HEAP_LEAKED] < MIN_BYTES)
        return true;
    finding->share = sums[HEAP_LEAKED] / MAX(peak, sums[HEAP_LEAKED]);
    finding->context = worst->context;
    finding->text = answer_format(
        request->answer, "%s%s in %s, allocated by %s, %s never freed.",
        is_repeated ? "Memory leaks: " : "",
        format_number(worst->amounts[HEAP_LEAKED], CELL_BYTES).text,
        format_count(saturated(worst->amounts[HEAP_LEAKED_BLOCKS]), "block").text,
        counted_phrase(request, worst), worst->amounts[HEAP_LEAKED_BLOCKS] == 1 ? "is" : "are");
    finding->evidence = answer_format(
        request->answer, "All such calls leave %s, which is %.0f%% of the heap at its peak.%s",
        format_number(sums[HEAP_LEAKED], CELL_BYTES).text, 100 * finding->share,
        is_repeated ? "" : " They are not repeated, so this does not grow with the run.");
    return true;
}

bool find_leak(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    return find_never_freed(analysis, true, finding, error);
}

bool find_kept_memory(const struct analysis *analysis, struct finding *finding, struct error *error)
{
    return find_never_freed(analysis, false, finding, error);
}
