/* profile.db and trace.db of an exported database, written one stream at a time. */
#include <unistd.h>

#include "exchange/common/walk.h"
#include "exchange/hpctoolkit/export.h"

struct trace_extent {
    uint64_t start, end;
};

struct row_writer {
    const struct ht_export *export;
    struct database *db;
    const uint8_t *kinds; /* of each context's scope */
    struct output profiles, traces;
    struct ht_row *rows;          /* for each profile */
    struct trace_extent *samples; /* for each stream, where they lie in trace.db */
    uint64_t *column_sizes;       /* for each context */
    struct trace_extent times;
};

/* The part of the tree that one stream reaches, in preorder. */
struct branch {
    uint32_t context, parent; /* the parent is an index among the branches */
};

typedef uint64_t scope_sums[HT_SCOPE_COUNT];

/* Adds the contexts that lead from the branch `from` down to `context`. */
static void add_path(const struct database *db, GArray *branches, uint32_t from, uint32_t context)
{
    uint32_t top = g_array_index(branches, struct branch, from).context, first = branches->len;
    uint32_t length = 0;
    for (uint32_t at = context; at != top; at = db->parent[at])
        length++;
    g_array_set_size(branches, first + length);
    for (uint32_t at = context; length--; at = db->parent[at])
        g_array_index(branches, struct branch, first + length) =
            (struct branch){at, length ? first + length - 1 : from};
}

static GArray *find_branches(const struct database *db, const struct stream_data *stream)
{
    GArray *branches = g_array_sized_new(false, false, sizeof(struct branch), stream->value_count);
    g_array_append_val(branches, (struct branch){ROOT_CONTEXT});
    for (size_t i = 0; i < stream->value_count; i++) {
        const struct branch *all = (struct branch *)branches->data;
        uint32_t above = branches->len - 1;
        while (stream->values[i].context >= db->subtree_end[all[above].context])
            above = all[above].parent;
        add_path(db, branches, above, stream->values[i].context);
    }
    return branches;
}

/* A byte for each context stays in the cache, where the scopes would not. */
static uint8_t *list_kinds(const struct database *db)
{
    uint8_t *kinds = g_new(uint8_t, db->context_count);
    for (uint32_t context = 0; context < db->context_count; context++)
        kinds[context] = db->scopes[db->scope_of[context]].scope.kind;
    return kinds;
}

/* Completes a branch's amounts, given its children's, and passes them up. */
static void propagate(uint64_t *own, uint64_t *parent, enum scope_kind kind,
                      enum scope_kind parent_kind)
{
    for (enum ht_scope scope = HT_IN_FUNCTION; scope < HT_SCOPE_COUNT; scope++)
        own[scope] += own[HT_POINT];
    if (kind == SCOPE_ROOT)
        return;
    parent[HT_EXECUTION] += own[HT_EXECUTION];
    if (kind != SCOPE_LOOP && kind != SCOPE_LINE)
        return;
    parent[HT_IN_FUNCTION] += own[HT_IN_FUNCTION];
    if (kind != SCOPE_LOOP || parent_kind != SCOPE_LOOP)
        parent[HT_LEX_AWARE] += own[HT_IN_FUNCTION];
}

/* For each branch and metric. */
static scope_sums *sum_up(const struct row_writer *rows, const struct stream_data *stream,
                          const struct branch *branches, size_t branch_count)
{
    size_t width = rows->db->metric_count;
    scope_sums *table = g_new0(scope_sums, branch_count * width + 1);
    for (size_t i = 0, branch = 0; i < stream->value_count; i++) {
        const struct value *value = &stream->values[i];
        while (branches[branch].context != value->context)
            branch++;
        table[branch * width + value->metric][branch ? HT_POINT : HT_EXECUTION] += value->amount;
    }
    for (size_t i = branch_count; i--;) {
        const struct branch *own = &branches[i];
        for (size_t metric = 0; metric < width; metric++)
            propagate(table[i * width + metric], table[own->parent * width + metric],
                      rows->kinds[own->context], rows->kinds[branches[own->parent].context]);
    }
    return table;
}

/* Dividing by 1e9 rounds less than multiplying by metric_step's 1e-9. */
static double in_units(const struct metric *metric, uint64_t amount)
{
    double scaled = (double)amount * (metric->scale > 0 ? metric->scale : 1);
    return metric->unit == UNIT_NANOSECONDS ? scaled / 1e9 : scaled;
}

static void put_row(const struct row_writer *rows, const struct stream_data *stream,
                    struct buffer *out)
{
    const struct database *db = rows->db;
    g_autoptr(GArray) list = find_branches(db, stream);
    const struct branch *branches = (struct branch *)list->data;
    g_autofree scope_sums *table = sum_up(rows, stream, branches, list->len);
    AUTO_BUFFER values = {0};
    AUTO_BUFFER index = {0};
    for (size_t i = 0; i < list->len; i++) {
        size_t before = values.size;
        for (uint32_t metric = 0; metric < db->metric_count; metric++) {
            const uint64_t *own = table[i * db->metric_count + metric];
            for (enum ht_scope scope = 0; scope < HT_SCOPE_COUNT; scope++)
                if (own[scope])
                    ht_put_value(&values, ht_metric_id(rows->export, metric, scope, HT_SUM), 2,
                                 in_units(&db->metrics[metric].metric, own[scope]));
        }
        if (values.size > before)
            ht_put_pair(&index, branches[i].context, 4, before / HT_ROW_VALUE_SIZE, 8);
    }
    buffer_put_record(out, &values);
    buffer_put_record(out, &index);
}

/* A struct point ends a span of time, while a sample of HPCToolkit begins one. */
static void put_samples(const struct database *db, const struct stream_data *stream,
                        struct buffer *out)
{
    uint64_t time = db->start_epoch + stream->start;
    uint32_t before = ROOT_CONTEXT;
    for (size_t i = 0; i <= stream->point_count; i++) {
        struct point point = i < stream->point_count ? stream->points[i] : (struct point){0};
        if (point.context != ROOT_CONTEXT || before != ROOT_CONTEXT)
            ht_put_pair(out, time, 8, point.context, 4);
        time = db->start_epoch + point.time;
        before = point.context;
    }
}

static void convert(void *state, const struct stream_data *stream, struct buffer *out)
{
    const struct row_writer *rows = state;
    put_row(rows, stream, out);
    put_samples(rows->db, stream, out);
}

/* Returns where the bytes went. */
static uint64_t append(struct output *output, struct cursor bytes, size_t alignment)
{
    output_write(output, &(uint64_t){0}, -output->size % alignment);
    output_write(output, bytes.at, cursor_left(&bytes));
    return output->size - cursor_left(&bytes);
}

static void count_columns(struct row_writer *rows, struct cursor index, uint64_t value_count)
{
    /* A context has the values from its own start to the next one's. */
    uint64_t *before = NULL;
    for (; index.at < index.end; index.at += HT_ROW_INDEX_SIZE) {
        uint64_t *size = &rows->column_sizes[ht_number_at(index.at, 4)];
        uint64_t start = ht_number_at(index.at + 4, 8);
        *size += value_count - start;
        if (before)
            *before -= value_count - start;
        before = size;
    }
}

static bool deliver(void *state, uint32_t stream, const struct buffer *bytes, struct error *error)
{
    struct row_writer *rows = state;
    struct cursor converted = cursor_over(bytes->data, bytes->size);
    struct cursor values = cursor_record(&converted), index = cursor_record(&converted);
    struct ht_row *row = &rows->rows[stream + 1];
    row->value_count = cursor_left(&values) / HT_ROW_VALUE_SIZE;
    row->index_count = cursor_left(&index) / HT_ROW_INDEX_SIZE;
    row->values = append(&rows->profiles, values, 4);
    row->index = append(&rows->profiles, index, 4);
    count_columns(rows, index, row->value_count);

    rows->samples[stream].start = append(&rows->traces, converted, 8);
    rows->samples[stream].end = rows->traces.size;
    if (cursor_left(&converted)) {
        struct trace_extent times = {ht_number_at(converted.at, 8),
                                     ht_number_at(converted.end - HT_SAMPLE_SIZE, 8)};
        rows->times.start = MIN(rows->times.start, times.start);
        rows->times.end = MAX(rows->times.end, times.end);
    }
    return output_check(&rows->profiles, error) && output_check(&rows->traces, error);
}

static void put_identifier(struct buffer *head, enum ht_identifier_kind kind, uint32_t id)
{
    HT_PUT(head, "1248", kind, kind == HT_NODE ? HT_IDENTIFIER_IS_PHYSICAL : 0, id, id);
}

static void put_tuple(const struct database *db, const struct db_stream *stream,
                      struct buffer *head)
{
    bool is_gpu = stream->kind == STREAM_GPU;
    HT_PUT(head, "2", is_gpu ? 4 : 3);
    put_identifier(head, HT_NODE, db->ranks[stream->rank].node);
    put_identifier(head, HT_RANK, db->ranks[stream->rank].rank);
    if (is_gpu)
        put_identifier(head, HT_GPU_CONTEXT, 0);
    put_identifier(head, is_gpu ? HT_GPU_STREAM : HT_THREAD, stream->number);
}

static void put_profiles_head(const struct row_writer *rows, struct buffer *head)
{
    const struct database *db = rows->db;
    ht_begin_file(head, HT_PROFILES);
    uint64_t start = ht_begin_section(head), count = db->stream_count + 1;
    HT_PUT(head, "841", start + 16, count, HT_PROFILE_SIZE);
    uint64_t tuples_start = head->size + count * HT_PROFILE_SIZE;
    AUTO_BUFFER tuples = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct ht_row *row = &rows->rows[i];
        HT_PUT(head, "884884", row->value_count, row->values, row->index_count, row->index,
               i ? tuples_start + tuples.size : 0, i ? 0 : HT_PROFILE_IS_SUMMARY);
        if (i)
            put_tuple(db, &db->streams[i - 1], &tuples);
    }
    ht_end_section(head, 0, start);
    buffer_put(head, tuples.data, tuples.size);
    head->failed |= tuples.failed;
    ht_end_section(head, 1, tuples_start);
}

static void put_traces_head(const struct row_writer *rows, struct buffer *head)
{
    ht_begin_file(head, HT_TRACES);
    uint64_t start = ht_begin_section(head);
    HT_PUT(head, "84188", start + 32, rows->db->stream_count, HT_TRACE_SIZE, rows->times.start,
           rows->times.end);
    for (uint32_t i = 0; i < rows->db->stream_count; i++)
        HT_PUT(head, "488", i + 1, rows->samples[i].start, rows->samples[i].end);
    ht_end_section(head, 0, start);
}

typedef void head_maker(const struct row_writer *rows, struct buffer *head);

/* A header's size is known at the start, but its content only at the end, so room is left for it.
 */
static void begin(struct row_writer *rows, struct output *output, struct ht_file_kind kind,
                  head_maker *put_head)
{
    AUTO_BUFFER head = {0};
    put_head(rows, &head);
    output_open_in(output, rows->export->directory, kind.name);
    output_seek(output, head.size);
}

static bool end(struct row_writer *rows, struct output *output, struct ht_file_kind kind,
                head_maker *put_head, struct error *error)
{
    AUTO_BUFFER head = {0};
    put_head(rows, &head);
    return ht_end_file(output, kind, &head, error);
}

bool ht_write_values(const struct ht_export *export, bool want_trace, struct error *error)
{
    struct database *db = export->db;
    g_autofree struct ht_row *places = g_new0(struct ht_row, db->stream_count + 1);
    g_autofree struct trace_extent *samples = g_new0(struct trace_extent, db->stream_count + 1);
    g_autofree uint64_t *column_sizes = g_new0(uint64_t, db->context_count);
    g_autofree uint8_t *kinds = list_kinds(db);
    struct row_writer rows = {export,
                              db,
                              kinds,
                              .rows = places,
                              .samples = samples,
                              .column_sizes = column_sizes,
                              .times = {UINT64_MAX, 0}};
    begin(&rows, &rows.profiles, HT_PROFILES, put_profiles_head);
    begin(&rows, &rows.traces, HT_TRACES, put_traces_head);

    struct stream_walk walk = {NULL, true, want_trace, &rows, convert, deliver};
    bool written = export_walk_streams(db, &walk, error) &&
                   ht_write_columns(export, &rows.profiles, places, column_sizes, error) &&
                   end(&rows, &rows.profiles, HT_PROFILES, put_profiles_head, error) &&
                   end(&rows, &rows.traces, HT_TRACES, put_traces_head, error);
    /* Pipit fails on a trace.db without samples. */
    if (!rows.times.end)
        unlink(rows.traces.path);
    output_clear(&rows.profiles);
    output_clear(&rows.traces);
    return written;
}
