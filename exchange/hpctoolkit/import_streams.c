/* The threads and GPU streams of an HPCToolkit database: where each ran, and its trace. */
#include <string.h>

#include "common/containers/intern.h"
#include "exchange/hpctoolkit/read.h"

/* The offsets of fields. */
enum { PROFILE_TUPLE = 32, PROFILE_FLAGS = 40 };
enum { IDENTIFIER_FLAGS = 2, IDENTIFIER_LOGICAL = 4, IDENTIFIER_PHYSICAL = 8 };
enum { TRACE_START = 8, TRACE_END = 16 };

#define NO_RANK UINT32_MAX

struct identifiers {
    uint32_t logical[HT_KIND_COUNT];
    bool has[HT_KIND_COUNT];
    uint64_t host;
};

/* The file numbers its kinds of identifier in any order, and names them. */
static void read_kinds(struct ht_file *meta, uint8_t kinds[256])
{
    static const char *const names[HT_KIND_COUNT] = {HT_KIND_NAMES};
    uint64_t header = ht_section(meta, HT_KINDS);
    struct ht_array list =
        ht_array(meta, ht_number(meta, header, 8), ht_number(meta, header + 8, 1), 8, 8);
    for (uint64_t i = 0; i < list.count; i++) {
        const char *name = ht_string(meta, ht_number(meta, ht_item(list, i), 8));
        for (enum ht_identifier_kind kind = 0; kind < HT_KIND_COUNT; kind++)
            if (g_str_equal(name, names[kind]))
                kinds[i] = kind;
    }
}

static struct identifiers read_tuple(struct ht_file *rows, uint64_t profile, const uint8_t *kinds)
{
    uint64_t tuple = ht_number(rows, profile + PROFILE_TUPLE, 8);
    struct ht_array list = ht_array(rows, tuple + 8, ht_number(rows, tuple, 2), HT_IDENTIFIER_SIZE,
                                    HT_IDENTIFIER_SIZE);
    struct identifiers ids = {0};
    for (uint64_t i = 0; i < list.count; i++) {
        uint64_t record = ht_item(list, i);
        enum ht_identifier_kind kind = kinds[ht_number(rows, record, 1)];
        ids.has[kind] = true;
        ids.logical[kind] = ht_number(rows, record + IDENTIFIER_LOGICAL, 4);
        if (kind == HT_NODE &&
            ht_number(rows, record + IDENTIFIER_FLAGS, 2) & HT_IDENTIFIER_IS_PHYSICAL)
            ids.host = ht_number(rows, record + IDENTIFIER_PHYSICAL, 8);
    }
    return ids;
}

/* Our streams are numbered without gaps, so the name keeps HPCToolkit's numbers. */
static void name_stream(struct ht_stream *stream, const struct identifiers *ids,
                        GStringChunk *strings)
{
    const uint32_t *number = ids->logical;
    g_autoptr(GString) name = g_string_new(NULL);
    if (ids->has[HT_GPU_DEVICE] || ids->has[HT_GPU_CONTEXT] || ids->has[HT_GPU_STREAM]) {
        stream->kind = STREAM_GPU;
        stream->number = number[HT_GPU_STREAM];
        g_string_printf(name, "GPU %u stream %u",
                        number[ids->has[HT_GPU_CONTEXT] ? HT_GPU_CONTEXT : HT_GPU_DEVICE],
                        stream->number);
    } else {
        stream->number = number[HT_THREAD];
        g_string_printf(name, "thread %u", stream->number);
        if (ids->has[HT_CORE])
            g_string_append_printf(name, " on core %u", number[HT_CORE]);
    }
    stream->name = g_string_chunk_insert_const(strings, name->str);
}

static void find_traces(struct ht_file *traces, GArray *by_profile)
{
    struct ht_array list = ht_section_array(traces, 0, HT_TRACE_SIZE);
    for (uint64_t i = 0; i < list.count; i++) {
        uint64_t record = ht_item(list, i), profile = ht_number(traces, record, 4);
        uint64_t start = ht_number(traces, record + TRACE_START, 8);
        uint64_t size = ht_number(traces, record + TRACE_END, 8) - start;
        if (profile >= by_profile->len || size % HT_SAMPLE_SIZE)
            ht_damaged(traces, "a trace has no profile, or ends inside a sample");
        else
            g_array_index(by_profile, struct ht_array, profile) =
                ht_array(traces, start, size / HT_SAMPLE_SIZE, HT_SAMPLE_SIZE, HT_SAMPLE_SIZE);
    }
}

static int compare_streams(gconstpointer left, gconstpointer right)
{
    const struct ht_stream *a = left, *b = right;
    const uint64_t x[] = {a->node, a->rank, a->kind, a->number};
    const uint64_t y[] = {b->node, b->rank, b->kind, b->number};
    for (size_t i = 0; i < G_N_ELEMENTS(x); i++)
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
    return 0;
}

/* What ran outside MPI becomes one more rank on each node. So does a rank that a second node has
 * too, as when hpcprof joined several runs. */
static void assign_ranks(GArray *streams)
{
    struct ht_stream *all = (struct ht_stream *)streams->data;
    uint32_t next_rank = 0;
    for (guint i = 0; i < streams->len; i++)
        if (all[i].rank != NO_RANK)
            next_rank = MAX(next_rank, all[i].rank + 1);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    struct ht_stream before = {0};
    for (guint i = 0; i < streams->len; i++) {
        bool continues = i && all[i].node == before.node && all[i].rank == before.rank;
        before = all[i];
        if (continues)
            all[i].rank = all[i - 1].rank;
        else if (all[i].rank == NO_RANK || !g_hash_table_add(taken, GUINT_TO_POINTER(all[i].rank)))
            all[i].rank = next_rank++;
    }
}

GArray *ht_read_streams(struct ht_file *meta, struct ht_file *rows, struct ht_file *traces,
                        GStringChunk *strings)
{
    uint8_t kinds[256] = {0};
    read_kinds(meta, kinds);
    struct ht_array list = ht_section_array(rows, 0, HT_PROFILE_SIZE);
    g_autoptr(GArray) samples = g_array_new(false, true, sizeof(struct ht_array));
    g_array_set_size(samples, list.count);
    if (traces->bytes)
        find_traces(traces, samples);

    GArray *streams = g_array_new(false, false, sizeof(struct ht_stream));
    g_auto(InternTable) nodes = {0};
    for (uint64_t i = 1; i < list.count && !rows->damage; i++) {
        struct ht_stream stream = {.profile = ht_item(list, i),
                                   .samples = g_array_index(samples, struct ht_array, i)};
        if (ht_number(rows, stream.profile + PROFILE_FLAGS, 4) & HT_PROFILE_IS_SUMMARY)
            continue;
        struct identifiers ids = read_tuple(rows, stream.profile, kinds);
        stream.node = intern_add_triple(&nodes, ids.logical[HT_NODE], ids.host, 0);
        stream.node_number = ids.logical[HT_NODE];
        stream.rank = ids.has[HT_RANK] ? ids.logical[HT_RANK] : NO_RANK;
        if (ids.logical[HT_RANK] > INT32_MAX)
            ht_damaged(rows, "a rank is absurd");
        name_stream(&stream, &ids, strings);
        g_array_append_val(streams, stream);
    }
    g_array_sort(streams, compare_streams);
    assign_ranks(streams);
    return streams;
}

uint64_t ht_sample_time(struct ht_file *traces, const struct ht_stream *stream, uint64_t sample)
{
    return ht_number(traces, ht_item(stream->samples, sample), 8);
}

/* A sample of HPCToolkit begins a span of time, while a struct point ends one. Nothing says how
 * long the last one took. */
void ht_read_points(struct ht_file *traces, const struct ht_stream *stream,
                    const struct ht_tree *tree, uint64_t origin, struct buffer *out)
{
    out->size = 0;
    for (uint64_t i = 0; i < stream->samples.count && !traces->damage; i++) {
        uint32_t id = ht_number(traces, ht_item(stream->samples, i) + 8, 4);
        bool is_last = i + 1 == stream->samples.count;
        uint64_t start = ht_sample_time(traces, stream, i);
        uint64_t end = is_last ? start + (id != 0) : ht_sample_time(traces, stream, i + 1);
        struct point point = {end - origin, ht_find_context(tree, id)};
        if (end < start || end > INT64_MAX)
            ht_damaged(traces, "time goes backwards in a trace");
        if (id && point.context == ROOT_CONTEXT)
            ht_damaged(traces, "a sample names a context that meta.db lacks");
        if (end > start)
            buffer_put(out, &point, sizeof point);
    }
}
