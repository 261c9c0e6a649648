/* A random run is kept both in a plain model and, checkpoint by checkpoint, in a node file. */
#include "tests/unit/scratch.h"

#include <math.h>
#include <stdlib.h>

#include "common/format/blockfile_format.h"
#include "common/format/nodefile_format.h"
#include "common/format/nodefile_writer.h"

enum { STREAMS = 4, CONTEXTS = 600, METRICS = 2, MODULE = 3, TASK = 9, PROCESS = 40 };

struct model {
    GRand *random;
    struct node_info info;
    struct node_context contexts[CONTEXTS];
    uint32_t context_count;
    struct model_stream {
        struct node_stream record;
        uint64_t samples[METRICS], amounts[METRICS][CONTEXTS];
        struct buffer trace, timeline;
    } streams[STREAMS];
};

static const struct metric metrics[METRICS] = {
    {"CPUTIME", "CYCLES", UNIT_NANOSECONDS, .frequency = 300},
    {"SHARE", "SHARE", UNIT_BYTES, .period = 7, .scale = 0.25}};
static struct error error;

static uint32_t below(struct model *model, uint32_t limit)
{
    return g_rand_int(model->random) % limit;
}

/* Of any magnitude. */
static uint64_t any_number(struct model *model)
{
    return ((uint64_t)g_rand_int(model->random) << 32 | g_rand_int(model->random)) >>
           below(model, 64);
}

static struct model *model_new(uint32_t seed)
{
    struct model *model = g_new0(struct model, 1);
    model->random = g_rand_new_with_seed(seed);
    model->info = (struct node_info){.name = "n1", .spec = "trace", .clock_offset = -5};
    model->context_count = 1;
    for (uint32_t i = 0; i < STREAMS; i++)
        model->streams[i].record = (struct node_stream){
            .id = 1 + i * i * 1000, .process = PROCESS, .samples = model->streams[i].samples};
    return model;
}

static void model_free(struct model *model)
{
    for (size_t i = 0; i < STREAMS; i++) {
        buffer_free(&model->streams[i].trace);
        buffer_free(&model->streams[i].timeline);
    }
    g_rand_free(model->random);
    g_free(model);
}

static void put_points(void (*put)(struct node_writer *, uint32_t, const struct point *, size_t),
                       struct node_writer *writer, uint32_t id, const struct buffer *points)
{
    put(writer, id, (struct point *)points->data, points->size / sizeof(struct point));
}

/* A fresh file with all that the model holds, as a compaction writes it. */
static struct node_writer *start_file(struct model *model)
{
    struct node_writer *writer = node_writer_create("n1.phpc", &error);
    assert_true(node_writer_carry_trace(writer, &error));
    node_writer_info(writer, &model->info, metrics, METRICS);
    node_writer_module(writer, MODULE, &(struct node_module){"/bin/app", "abcd"});
    node_writer_name(writer, NODE_FIRST_NAME,
                     &(struct node_name){"", "a.c", 12, SCOPE_LOOP, MODULE, 0x40});
    node_writer_note(writer, "a note");
    node_writer_task(writer, TASK, &(struct node_task){.rank = 5, .command = "./app"});
    node_writer_process(writer, PROCESS, &(struct node_process){.task = TASK, .pid = 77});
    node_writer_contexts(writer, 0, model->contexts, model->context_count);
    for (struct model_stream *stream = model->streams; stream < model->streams + STREAMS;
         stream++) {
        AUTO_BUFFER values = {0};
        for (uint32_t context = CONTEXTS; context--;)
            for (uint32_t metric = 0; metric < METRICS; metric++)
                if (stream->amounts[metric][context])
                    buffer_put(&values,
                               &(struct value){context, metric, stream->amounts[metric][context]},
                               sizeof(struct value));
        node_writer_stream(writer, &stream->record);
        node_writer_values(writer, stream->record.id, (struct value *)values.data,
                           values.size / sizeof(struct value));
        put_points(node_writer_timeline, writer, stream->record.id, &stream->timeline);
    }
    return writer;
}

static void grow_tree(struct model *model, struct node_writer *writer, uint32_t pace)
{
    uint32_t first = model->context_count, filled = below(model, first);
    model->context_count += below(model, pace);
    for (uint32_t id = first; id < model->context_count; id++)
        if (below(model, 3))
            model->contexts[id] =
                (struct node_context){below(model, id), MODULE, any_number(model)};
    node_writer_contexts(writer, first, model->contexts + first, model->context_count - first);
    if (filled && !model->contexts[filled].module) {
        model->contexts[filled] = (struct node_context){0, NAMED_MODULE, NODE_FIRST_NAME};
        node_writer_contexts(writer, filled, model->contexts + filled, 1);
    }
}

static void run_stream(struct model *model, struct model_stream *stream, struct node_writer *writer,
                       uint32_t pace)
{
    AUTO_BUFFER values = {0};
    AUTO_BUFFER chunk = {0};
    if (stream->trace.size && below(model, 2)) /* put again by a supervisor that took over */
        buffer_put(&chunk, stream->trace.data + stream->trace.size - sizeof(struct point),
                   sizeof(struct point));
    for (uint32_t left = below(model, pace); left; left--) {
        struct value value = {below(model, model->context_count), below(model, METRICS),
                              any_number(model) | 1};
        stream->amounts[value.metric][value.context] = value.amount;
        stream->samples[value.metric]++;
        buffer_put(&values, &value, sizeof value);
        model->info.last_seen += (1 + below(model, 5000)) << (stream->record.id == 1 ? 0 : 12);
        struct point point = {model->info.last_seen, value.context};
        buffer_put(&stream->trace, &point, sizeof point);
        buffer_put(&chunk, &point, sizeof point);
        if (below(model, 4))
            buffer_put(&stream->timeline, &point, sizeof point);
    }
    stream->record.pending =
        (struct value){below(model, model->context_count), below(model, METRICS), below(model, 3)};
    node_writer_stream(writer, &stream->record);
    node_writer_values(writer, stream->record.id, (struct value *)values.data,
                       values.size / sizeof(struct value));
    put_points(node_writer_trace, writer, stream->record.id, &chunk);
    put_points(node_writer_timeline, writer, stream->record.id, &stream->timeline);
}

static void checkpoint(struct model *model, struct node_writer *writer, uint32_t pace)
{
    grow_tree(model, writer, MIN(pace, CONTEXTS / 10));
    for (uint32_t i = 0; i < STREAMS; i++)
        if (below(model, 4))
            run_stream(model, &model->streams[STREAMS - 1 - i], writer, pace);
    model->info.last_seen++;
    node_writer_info(writer, &model->info, metrics, METRICS);
    assert_true(node_writer_commit(writer, &error));
}

static void assert_points(const struct buffer *got, const struct buffer *wanted)
{
    assert_int_equal(got->size, wanted->size);
    const struct point *a = (struct point *)got->data, *b = (struct point *)wanted->data;
    for (size_t i = 0; i < got->size / sizeof *a; i++)
        assert_true(a[i].time == b[i].time && a[i].context == b[i].context);
}

static void assert_stream(struct node_file *file, uint32_t index, const struct model_stream *stream)
{
    AUTO_BUFFER got = {0};
    AUTO_BUFFER wanted = {0};
    const struct value *extra = &stream->record.pending;
    for (struct value value = {0}; value.metric < METRICS; value.metric++) {
        for (value.context = 0; value.context < CONTEXTS; value.context++) {
            value.amount = stream->amounts[value.metric][value.context];
            bool present = value.amount;
            if (value.context == extra->context && value.metric == extra->metric)
                value.amount += extra->amount;
            if (present || value.amount)
                buffer_put(&wanted, &value, sizeof value);
        }
    }
    assert_true(node_file_values(file, index, &got, &error));
    assert_int_equal(got.size, wanted.size);
    assert_memory_equal(got.data, wanted.data, got.size);
    assert_true(node_file_trace(file, index, ALL_TIME, &got, &error));
    assert_points(&got, &stream->trace);
    assert_true(node_file_timeline(file, index, &got, &error));
    bool is_short = stream->trace.size <= NODE_SHORT_TRACE * sizeof(struct point);
    assert_points(&got, is_short ? &stream->trace : &stream->timeline);
    assert_memory_equal(node_file_tables(file)->streams[index].samples, stream->samples,
                        sizeof stream->samples);
}

static struct node_file *open_bytes(GBytes *bytes)
{
    return node_file_open(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), "n1", &error);
}

static void assert_file_is(const struct model *model)
{
    g_autoptr(GBytes) bytes = scratch_read("n1.phpc");
    struct node_file *file = open_bytes(bytes);
    assert_non_null(file);
    const struct node_tables *tables = node_file_tables(file);
    assert_string_equal(tables->info.spec, "trace");
    assert_true(tables->info.clock_offset == -5 && tables->metrics[1].scale == 0.25);
    assert_string_equal(tables->metrics[0].asked_for, "CYCLES");
    assert_string_equal(tables->modules[MODULE].id, "abcd");
    assert_string_equal(tables->modules[1].path, "");
    assert_string_equal(tables->names[FRAME_PARTIAL].name, "partial call path");
    assert_int_equal(tables->names[NODE_FIRST_NAME].kind, SCOPE_LOOP);
    assert_string_equal(tables->notes[0], "a note");
    assert_int_equal(tables->stream_count, STREAMS);
    assert_int_equal(tables->tasks[tables->processes[tables->streams[1].process].task].rank, 5);
    assert_int_equal(tables->streams[1].end, model->info.last_seen);

    AUTO_BUFFER contexts = {0};
    assert_true(node_file_contexts(file, &contexts, &error));
    assert_int_equal(contexts.size, model->context_count * sizeof(struct node_context));
    assert_memory_equal(contexts.data, model->contexts, contexts.size);
    for (uint32_t i = 0; i < STREAMS; i++)
        assert_stream(file, i, &model->streams[i]);
    node_file_close(file);
}

static void checkpoints_and_compactions_round_trip(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 12; seed++) {
        unlink("n1.phpc");
        struct model *model = model_new(seed);
        struct node_writer *writer = start_file(model);
        for (int round = 0; round < 9; round++) {
            /* Some chunks are large enough to be carried over as they are. */
            checkpoint(model, writer, seed % 6 || round % 2 ? 50 : 20000);
            assert_file_is(model);
            if (!below(model, 3)) {
                node_writer_free(writer);
                writer = start_file(model);
            }
        }
        assert_true(node_writer_seal(writer, &error));
        assert_file_is(model);
        node_writer_free(writer);
        model_free(model);
    }
}

static bool read_everything(struct node_file *file)
{
    AUTO_BUFFER out = {0};
    bool read = node_file_contexts(file, &out, &error);
    for (uint32_t i = 0; read && i < node_file_tables(file)->stream_count; i++)
        read = node_file_values(file, i, &out, &error) &&
               node_file_trace(file, i, ALL_TIME, &out, &error) &&
               node_file_timeline(file, i, &out, &error);
    return read;
}

enum { ROUNDS = 4 };

static GBytes *small_log(uint64_t sizes[ROUNDS], uint64_t times[ROUNDS])
{
    struct model *model = model_new(99);
    struct node_writer *writer = start_file(model);
    for (int round = 0; round < ROUNDS; round++) {
        /* More points than the trace has, so that the time line is stored. */
        node_writer_timeline(writer, 1, (struct point[]){{1, 0}, {5, 0}}, 2);
        checkpoint(model, writer, 12);
        sizes[round] = node_writer_size(writer);
        times[round] = model->info.last_seen;
    }
    node_writer_free(writer);
    model_free(model);
    return scratch_read("n1.phpc");
}

static void a_cut_log_gives_its_last_whole_checkpoint(void **state)
{
    (void)state;
    uint64_t sizes[ROUNDS], times[ROUNDS];
    g_autoptr(GBytes) whole = small_log(sizes, times);
    for (size_t size = 0, commits = 0; size <= g_bytes_get_size(whole); size++) {
        commits += size == sizes[commits];
        g_autoptr(GBytes) cut = g_bytes_new(g_bytes_get_data(whole, NULL), size);
        struct node_file *file = open_bytes(cut);
        assert_int_equal(file != NULL, commits > 0);
        if (file) {
            assert_int_equal(node_file_tables(file)->info.last_seen, times[commits - 1]);
            assert_true(read_everything(file));
        }
        node_file_close(file);
    }
}

static void what_a_later_release_adds_is_skipped(void **state)
{
    (void)state;
    uint64_t sizes[ROUNDS], times[ROUNDS];
    g_autoptr(GBytes) log = small_log(sizes, times);
    AUTO_BUFFER later = {0};
    buffer_put(&later, g_bytes_get_data(log, NULL), g_bytes_get_size(log));
    block_encode(&later, FOURCC('M', 'S', 'G', 'S'), 1, "new", 3);
    static const char longer_note[] = "\0\7two\0new";
    block_encode(&later, node_table_type(TABLE_NOTES), 0, longer_note, sizeof longer_note - 1);
    block_encode(&later, BLOCK_COMMIT, 0, NULL, 0);
    struct node_file *file = node_file_open(later.data, later.size, "n1", &error);
    assert_non_null(file);
    assert_string_equal(node_file_tables(file)->notes[0], "two");
    assert_true(read_everything(file));
    node_file_close(file);
}

static void a_scale_beyond_the_limits_is_refused(void **state)
{
    (void)state;
    const double scales[] = {5e-324, 1e101, -1, NAN};
    for (size_t i = 0; i < G_N_ELEMENTS(scales); i++) {
        struct node_writer *writer = node_writer_create("n1.phpc", &error);
        node_writer_info(writer, &(struct node_info){0}, &(struct metric){.scale = scales[i]}, 1);
        assert_true(node_writer_seal(writer, &error));
        node_writer_free(writer);
        g_autoptr(GBytes) bytes = scratch_read("n1.phpc");
        assert_null(open_bytes(bytes));
        assert_contains(error.message, "block INFO");
    }
}

static void flags_are_stored_or_else_follow_from_the_names(void **state)
{
    (void)state;
    const struct {
        struct metric written[3];
        uint32_t read[3];
    } cases[] = {
        {{{.name = "REALTIME"}, {.name = "A", .flags = METRIC_TIMELINE}, {.name = "LEAKED"}},
         {0, METRIC_TIMELINE, 0}},
        {{{.name = "CYCLES"}, {.name = "REALTIME"}, {.name = "CPUTIME"}},
         {0, METRIC_WALL_CLOCK | METRIC_TIMELINE, METRIC_CPU_CLOCK}},
        {{{.name = "CYCLES"}, {.name = "CPUTIME"}, {.name = "MPI-TIME"}},
         {0, METRIC_CPU_CLOCK | METRIC_TIMELINE, METRIC_COUNTED}},
        {{{.name = "CYCLES"}, {.name = "BRANCHES"}, {.name = "LEAKED"}},
         {METRIC_TIMELINE, 0, METRIC_COUNTED | METRIC_LEADING | METRIC_GAUGE}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct node_writer *writer = node_writer_create("n1.phpc", &error);
        node_writer_info(writer, &(struct node_info){0}, cases[i].written, 3);
        assert_true(node_writer_seal(writer, &error));
        node_writer_free(writer);
        g_autoptr(GBytes) bytes = scratch_read("n1.phpc");
        struct node_file *file = open_bytes(bytes);
        for (int m = 0; m < 3; m++)
            assert_int_equal(node_file_tables(file)->metrics[m].flags, cases[i].read[m]);
        node_file_close(file);
    }
}

static void timed_records_are_carried_over_once_and_found_by_window(void **state)
{
    (void)state;
    const struct timed_record late = {500, 10, 2, TIMED_COPY, ROOT_CONTEXT, {UINT64_MAX}},
                              early = {100, 10, 1, TIMED_KERNEL, ROOT_CONTEXT, {0}},
                              whole = {0, 1000, 0, 99, ROOT_CONTEXT, {1, 2, 3, 4}};
    /* The second writer takes over from one that died before it had drained `early`. */
    const struct timed_record batches[2][2] = {{late, early}, {early, whole}};
    for (int i = 0; i < 2; i++) {
        struct node_writer *writer = node_writer_create("n1.phpc", &error);
        assert_true(node_writer_carry_trace(writer, &error));
        node_writer_info(writer, &(struct node_info){0}, metrics, 1);
        node_writer_task(writer, 1, &(struct node_task){0});
        node_writer_process(writer, 1, &(struct node_process){.task = 1});
        node_writer_stream(writer, &(struct node_stream){.id = 1, .process = 1});
        node_writer_timed(writer, 1, batches[i], 2);
        assert_true(node_writer_commit(writer, &error));
        node_writer_free(writer);
    }
    g_autoptr(GBytes) bytes = scratch_read("n1.phpc");
    struct node_file *file = open_bytes(bytes);
    AUTO_BUFFER read = {0};
    const struct timed_record all[] = {whole, early, late}, in_window[] = {whole, late};
    assert_true(node_file_timed(file, 0, ALL_TIME, &read, &error));
    assert_int_equal(read.size, sizeof all);
    assert_memory_equal(read.data, all, sizeof all);
    assert_true(node_file_timed(file, 0, (struct time_window){505, 600}, &read, &error));
    assert_int_equal(read.size, sizeof in_window);
    assert_memory_equal(read.data, in_window, sizeof in_window);
    node_file_close(file);
}

static void a_node_holds_many_streams(void **state)
{
    (void)state;
    enum { MANY = 100000 };
    struct model *model = model_new(0);
    struct node_writer *writer = start_file(model);
    for (uint32_t id = MANY; id; id--) {
        node_writer_stream(writer, &(struct node_stream){.id = id, .process = PROCESS});
        node_writer_values(writer, id, &(struct value){.amount = id}, 1);
    }
    assert_true(node_writer_seal(writer, &error));
    assert_in_range(node_writer_size(writer), 0, MANY * 32);
    g_autoptr(GBytes) bytes = scratch_read("n1.phpc");
    struct node_file *file = open_bytes(bytes);
    assert_int_equal(node_file_tables(file)->stream_count, MANY);
    AUTO_BUFFER values = {0};
    for (uint32_t i = 0; i < MANY; i++) {
        assert_true(node_file_values(file, i, &values, &error));
        assert_int_equal(((struct value *)values.data)->amount, i + 1);
    }
    node_file_close(file);
    node_writer_free(writer);
    model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(checkpoints_and_compactions_round_trip),
        SCRATCH_TEST(a_cut_log_gives_its_last_whole_checkpoint),
        SCRATCH_TEST(what_a_later_release_adds_is_skipped),
        SCRATCH_TEST(a_scale_beyond_the_limits_is_refused),
        SCRATCH_TEST(flags_are_stored_or_else_follow_from_the_names),
        SCRATCH_TEST(timed_records_are_carried_over_once_and_found_by_window),
        SCRATCH_TEST(a_node_holds_many_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
