/* The reduction against a plain recomputation, and against itself on other numbers of workers. */
#include "tests/unit/scratch.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <sys/stat.h>

#include "bench/generator/generate.h"
#include "common/database/activity.h"
#include "common/database/database_format.h"
#include "common/files/result.h"
#include "common/format/nodefile_writer.h"
#include "common/util/system.h"
#include "prof/manifest.h"
#include "prof/reduce.h"
#include "prof/sums.h"

static struct database *reduce_alone(const char *directory, struct error *error)
{
    g_autoptr(GArray) inputs = inputs_list(directory, error);
    bool ok =
        inputs && prof_reduce(&(struct reduction){directory, inputs, NULL, SINGLE_WORKER}, error);
    return ok ? manifest_write(directory, false, error) : NULL;
}

static struct database *reduced(const char *directory)
{
    struct error error = {0};
    struct database *db = reduce_alone(directory, &error);
    if (!db)
        fail_msg("%s", error.message);
    return db;
}

/* By stream, then context. */
static uint64_t *inclusive_by_stream(struct database *db, uint32_t metric)
{
    uint64_t *table = g_new0(uint64_t, (size_t)db->stream_count * db->context_count);
    AUTO_BUFFER read = {0};
    for (uint32_t s = 0; s < db->stream_count; s++) {
        g_autoptr(NodeReader) reader =
            node_reader_open(db, db->ranks[db->streams[s].rank].node, NULL);
        assert_true(reader && node_reader_values(reader, s, &read, NULL));
        const struct value *values = (const struct value *)read.data;
        uint64_t *row = table + (size_t)s * db->context_count;
        for (size_t v = 0; v < read.size / sizeof *values; v++) {
            if (values[v].metric != metric)
                continue;
            for (uint32_t c = values[v].context; c != ROOT_CONTEXT; c = db->parent[c])
                row[c] += values[v].amount;
            row[ROOT_CONTEXT] += values[v].amount;
        }
    }
    return table;
}

static void check_spread(struct database *db, uint32_t metric, enum spread_over over,
                         uint32_t context, const uint64_t *amounts, uint32_t count)
{
    uint64_t sum = 0, minimum = UINT64_MAX, maximum = 0;
    double scatter = 0;
    for (uint32_t i = 0; i < count; i++) {
        sum += amounts[i];
        minimum = MIN(minimum, amounts[i]);
        maximum = MAX(maximum, amounts[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        scatter += pow((double)amounts[i] - (double)sum / count, 2);
    struct spread spread;
    assert_true(database_spread(db, metric, over, context, &spread, NULL));
    assert_int_equal(spread.sum, sum);
    assert_int_equal(spread.minimum, minimum);
    assert_int_equal(spread.maximum, maximum);
    assert_int_equal(amounts[spread.at_minimum], minimum);
    assert_int_equal(amounts[spread.at_maximum], maximum);
    assert_true(spread.mean == (double)sum / count);
    assert_true(fabs(spread.deviation - sqrt(scatter / count)) <= 1e-6 * spread.deviation);
}

/* Returns how many of the contexts that it checked have no row of their own. */
static uint32_t check_metric(struct database *db, uint32_t metric, uint32_t stride)
{
    g_autofree uint64_t *table = inclusive_by_stream(db, metric);
    g_autofree uint64_t *streams = g_new(uint64_t, db->stream_count);
    g_autofree uint64_t *row = g_new(uint64_t, db->rank_count);
    uint32_t rowless = 0;
    for (uint32_t c = 0; c < db->context_count; c += stride) {
        g_autofree uint64_t *ranks = g_new0(uint64_t, db->rank_count);
        for (uint32_t s = 0; s < db->stream_count; s++)
            ranks[db->streams[s].rank] += streams[s] = table[(size_t)s * db->context_count + c];
        check_spread(db, metric, OVER_STREAMS, c, streams, db->stream_count);
        check_spread(db, metric, OVER_RANKS, c, ranks, db->rank_count);
        if (c == ROOT_CONTEXT)
            assert_memory_equal(database_stream_totals(db, metric), streams,
                                db->stream_count * sizeof *streams);
        if (!database_has_rank_row(db, metric, c)) {
            rowless++;
            continue;
        }
        assert_true(database_rank_row(db, metric, c, row, NULL));
        assert_memory_equal(row, ranks, db->rank_count * sizeof *row);
        assert_true(!row[0] || database_has_rank_row(db, metric, db->parent[c]));
    }
    return rowless;
}

static void check_mpi(struct database *db)
{
    g_autofree uint64_t *table = inclusive_by_stream(db, 0);
    const uint64_t *stored = database_stream_mpi(db, 0, IN_MPI_COMMUNICATION);
    for (uint32_t s = 0; s < db->stream_count; s++) {
        uint64_t sum = 0;
        for (uint32_t c = 0; c < db->context_count; c++)
            if (g_str_has_prefix(db->scopes[db->scope_of[c]].scope.name, "PMPI_"))
                sum += table[(size_t)s * db->context_count + c];
        assert_int_equal(stored[s], sum);
        assert_int_equal(sum > 0, db->streams[s].is_main_thread);
        assert_int_equal(database_stream_mpi(db, 0, IN_MPI_SETUP)[s], 0);
    }
}

static void statistics_match_the_streams(void **state)
{
    (void)state;
    for (int seed = 0; seed < 6; seed++) {
        struct invented_run run = {.nodes = 1 + seed,
                                   .ranks = 1 + seed % 3,
                                   .threads = 1 + seed % 4,
                                   .contexts = 600,
                                   .samples = 200,
                                   .metrics = 1 + seed % 3,
                                   .seed = seed,
                                   .cyclic = seed % 2};
        assert_true(generate(&run, "run", NULL));
        g_autoptr(Database) db = reduced("run");
        assert_int_equal(db->metric_count, run.metrics);
        assert_int_equal(db->stream_count, run.nodes * run.ranks * run.threads);
        for (uint32_t r = 0; r < db->rank_count; r++)
            assert_int_equal(db->ranks[r].rank, r);
        for (uint32_t m = 0; m < db->metric_count; m++)
            assert_int_equal(check_metric(db, m, 1), 0);
        check_mpi(db);
        system_remove_tree("run");
    }
}

static void only_heavy_contexts_get_a_row_of_ranks(void **state)
{
    (void)state;
    struct invented_run run = {.nodes = 20,
                               .ranks = 40,
                               .threads = 1,
                               .contexts = 20000,
                               .samples = 60,
                               .metrics = 3,
                               .cyclic = true};
    assert_true(generate(&run, "run", NULL));
    g_autoptr(Database) db = reduced("run");
    assert_true(database_has_rank_row(db, 0, ROOT_CONTEXT));
    assert_true(check_metric(db, 0, 97) > 0);
}

static pthread_barrier_t barrier;

static bool wait_at_barrier(struct error *error)
{
    (void)error;
    pthread_barrier_wait(&barrier);
    return true;
}

static void *work(void *reduction)
{
    omp_set_num_threads(1 + (int)((struct reduction *)reduction)->workers.index % 2);
    struct error error = {0};
    if (!prof_reduce(reduction, &error))
        g_error("%s", error.message);
    return NULL;
}

static void reduce_with_workers(const char *directory, uint32_t count)
{
    g_autoptr(GArray) inputs = inputs_list(directory, NULL);
    AUTO_ATOMIC_FILE scratch = {0};
    assert_true(result_make_scratch(".", &scratch, NULL));
    const char *folder = scratch.temporary;
    g_autofree struct reduction *reductions = g_new(struct reduction, count);
    g_autofree pthread_t *threads = g_new(pthread_t, count);
    pthread_barrier_init(&barrier, NULL, count);
    for (uint32_t w = 0; w < count; w++) {
        reductions[w] =
            (struct reduction){directory, inputs, NULL, {w, count, folder, wait_at_barrier}};
        assert_int_equal(pthread_create(&threads[w], NULL, work, &reductions[w]), 0);
    }
    for (uint32_t w = 0; w < count; w++)
        pthread_join(threads[w], NULL);
    pthread_barrier_destroy(&barrier);
}

static void assert_database_is(GBytes *expected)
{
    g_autoptr(GBytes) made = scratch_read("run/" RESULT_DATABASE);
    assert_true(g_bytes_equal(made, expected));
    assert_int_equal(unlink("run/" RESULT_DATABASE), 0);
}

static void check_any_threads_and_workers(void)
{
    omp_set_num_threads(1);
    database_close(reduced("run"));
    g_autoptr(GBytes) expected = scratch_read("run/" RESULT_DATABASE);
    for (int threads = 5; threads > 1; threads -= 3) {
        omp_set_num_threads(threads);
        database_close(reduced("run"));
        assert_database_is(expected);
    }
    /* More than the fan-in, and more than there are nodes. */
    const uint32_t worker_counts[] = {2, 3, 9, 19, 23};
    for (size_t i = 0; i < G_N_ELEMENTS(worker_counts); i++) {
        reduce_with_workers("run", worker_counts[i]);
        assert_database_is(expected);
    }
}

static void any_threads_and_workers_give_the_same_bytes(void **state)
{
    (void)state;
    struct invented_run run = {.nodes = 19,
                               .ranks = 2,
                               .threads = 2,
                               .contexts = 3000,
                               .samples = 100,
                               .metrics = 3,
                               .cyclic = true};
    assert_true(generate(&run, "run", NULL));
    assert_true(g_file_set_contents("run/nodes/n15.phpc", "damaged", -1, NULL));
    check_any_threads_and_workers();
}

/* A node with one rank of one thread, which has `amount` of each metric in one function. */
struct tiny_node {
    const char *name, *function, *file, *launcher;
    const char *metrics[2], *asked_for[2];
    uint32_t rank;
    uint64_t amount, origin;
    double scale;
    int64_t clock_offset;
    int32_t wait_status;
    bool lost;
};

static void write_tiny(struct tiny_node node)
{
    g_mkdir_with_parents("run/nodes", 0777);
    g_autofree char *path = g_strdup_printf("run/nodes/%s.phpc", node.name);
    struct node_writer *writer = node_writer_create(path, NULL);
    struct metric metrics[2];
    struct value values[2];
    uint32_t count = node.metrics[1] ? 2 : 1;
    for (uint32_t m = 0; m < count; m++) {
        const char *name = node.metrics[m] ?: "CPUTIME";
        metrics[m] = (struct metric){
            .name = name, .asked_for = node.asked_for[m] ?: name, .scale = node.scale};
        values[m] = (struct value){2, m, node.amount ?: 1};
    }
    struct node_info info = {.name = node.name,
                             .launcher = node.launcher,
                             .spec = "CYCLES@f100,CACHE-MISSES",
                             .rank_count = 6,
                             .origin = node.origin,
                             .clock_offset = node.clock_offset,
                             .last_seen = 2500000000,
                             .complete = !node.lost};
    node_writer_info(writer, &info, metrics, count);
    node_writer_note(writer, "the same on all nodes");
    node_writer_name(writer, NODE_FIRST_NAME,
                     &(struct node_name){.name = node.function ?: "f", .file = node.file});
    node_writer_task(writer, 0,
                     &(struct node_task){
                         .rank = node.rank, .ended = !node.lost, .wait_status = node.wait_status});
    node_writer_process(writer, 0, &(struct node_process){0});
    node_writer_stream(writer, &(struct node_stream){.samples = (uint64_t[]){1, 1}});
    const struct node_context contexts[] = {
        {0}, {0, 0, FRAME_MAIN_THREAD}, {1, 0, NODE_FIRST_NAME}, {0}, {0, 0, FRAME_PARTIAL}};
    node_writer_contexts(writer, 0, contexts, G_N_ELEMENTS(contexts));
    node_writer_values(writer, 0, values, count);
    node_writer_timeline(writer, 0, &(struct point){40960, 2}, 1);
    assert_true(node_writer_seal(writer, NULL));
    node_writer_free(writer);
}

static void metrics_come_in_the_order_asked_for(void **state)
{
    (void)state;
    write_tiny((struct tiny_node){"a", .metrics = {"CACHE-MISSES"}, .amount = 1});
    write_tiny(
        (struct tiny_node){"b", .rank = 1, .metrics = {"CYCLES", "CACHE-MISSES"}, .amount = 20});
    write_tiny((struct tiny_node){"c", .rank = 2, .asked_for = {"CYCLES"}, .amount = 300});
    g_autoptr(Database) db = reduced("run");
    const char *names[] = {"CYCLES", "CPUTIME", "CACHE-MISSES"};
    const uint64_t sums[] = {20, 300, 21};
    assert_int_equal(db->metric_count, 3);
    for (uint32_t m = 0; m < G_N_ELEMENTS(names); m++) {
        assert_string_equal(db->metrics[m].metric.name, names[m]);
        assert_int_equal(database_inclusive(db, m, NULL)[ROOT_CONTEXT], sums[m]);
        check_metric(db, m, 1);
    }
}

static void invalid_utf8_is_replaced_and_idle_contexts_dropped(void **state)
{
    (void)state;
    write_tiny((struct tiny_node){"a", .function = "caf\xe9"});
    g_autoptr(Database) db = reduced("run");
    assert_int_equal(db->context_count, 3);
    assert_int_equal(db->scopes[db->scope_of[1]].scope.kind, SCOPE_ENTRY);
    assert_string_equal(db->scopes[db->scope_of[2]].scope.name, "caf\xef\xbf\xbd");
}

static void nodes_share_one_clock(void **state)
{
    (void)state;
    write_tiny((struct tiny_node){"a", .origin = 9000, .clock_offset = -7000});
    write_tiny((struct tiny_node){"b", .rank = 1, .origin = 1500});
    g_autoptr(Database) db = reduced("run");
    assert_int_equal(db->start_epoch, 1500);
    assert_int_equal(db->ranks[0].start, 500);
    g_autoptr(NodeReader) reader = node_reader_open(db, 0, NULL);
    AUTO_BUFFER points = {0};
    assert_true(node_reader_points(reader, 0, false, &points, NULL));
    assert_int_equal(((struct point *)points.data)->time, 40960 + 500);
}

static void manifest_describes_the_ending(void **state)
{
    (void)state;
    write_tiny((struct tiny_node){"a", .rank = 0, .wait_status = 3 << 8});
    write_tiny((struct tiny_node){"b", .rank = 1, .wait_status = 9});
    write_tiny((struct tiny_node){"c", .rank = 3, .lost = true});
    assert_true(g_file_set_contents("run/nodes/d.phpc", "", 0, NULL));
    g_autoptr(Database) db = reduced("run");
    assert_false(database_is_complete(db));
    assert_string_equal(database_manifest_text(db, "missing_ranks"), "2,4-5");
    assert_string_equal(database_manifest_text(db, "ending"),
                        "Rank 0 exited with status 3. Rank 1 was killed by signal 9 (Killed). "
                        "The run was killed or lost on c: what came after the last checkpoint "
                        "there, at 2.5 s, is missing. Ranks 2,4-5 left no measurements.");
    assert_string_equal(db->run.warnings,
                        "the same on all nodes\na node is left out: nodes/d.phpc is empty\n");
}

static void a_sum_beyond_64_bits_is_scaled(void **state)
{
    (void)state;
    struct invented_run run = {
        .nodes = 7, .ranks = 2, .threads = 2, .contexts = 600, .samples = 200, .metrics = 2};
    assert_true(generate(&run, "run", NULL));
    g_autoptr(Database) before = reduced("run");
    const char *name = before->metrics[0].metric.name;
    const uint64_t large = UINT64_C(9000000000000000499);
    for (uint32_t i = 0; i < 3; i++)
        write_tiny((struct tiny_node){(const char *[]){"a", "n3x", "z"}[i], .rank = 100 + i,
                                      .metrics = {name}, .amount = large + i});
    check_any_threads_and_workers();

    g_autoptr(Database) db = reduced("run");
    assert_string_equal(db->metrics[0].metric.name, name);
    assert_true(db->metrics[0].metric.scale == 1000);
    const uint64_t *totals = database_stream_totals(db, 0);
    assert_int_equal(totals[before->stream_count], large / 1000);
    assert_int_equal(totals[before->stream_count + 1], large / 1000 + 1);
    for (uint32_t s = 0; s < before->stream_count; s++)
        assert_true(fabs(1000.0 * totals[s] - database_stream_totals(before, 0)[s]) <=
                    500.0 * run.samples);
    check_metric(db, 0, 1);

    /* The other metric stays exact. */
    assert_true(db->metrics[1].metric.scale == 0);
    assert_int_equal(database_inclusive(db, 1, NULL)[ROOT_CONTEXT],
                     database_inclusive(before, 1, NULL)[ROOT_CONTEXT]);
    check_metric(db, 1, 1);
}

static void a_scale_beyond_its_limit_is_refused(void **state)
{
    (void)state;
    write_tiny((struct tiny_node){"a", .amount = UINT64_C(1) << 63, .scale = 1e99});
    write_tiny((struct tiny_node){"b", .rank = 1, .amount = UINT64_C(1) << 63, .scale = 1e99});
    struct error error = {0};
    assert_null(reduce_alone("run", &error));
    assert_contains(error.message, "CPUTIME over all threads is too large");
}

static void sparse_metrics_match_the_streams(void **state)
{
    (void)state;
    struct invented_run run = {.nodes = 4,
                               .ranks = 2,
                               .threads = 2,
                               .contexts = 5000,
                               .samples = 400,
                               .metrics = 1,
                               .counted = 3};
    assert_true(generate(&run, "run", NULL));
    check_any_threads_and_workers();
    g_autoptr(Database) db = reduced("run");
    uint32_t sparse_count = 0;
    for (uint32_t m = 0; m < db->metric_count; m++) {
        const uint64_t *inclusive = database_inclusive(db, m, NULL);
        uint32_t used = 0;
        for (uint32_t c = 0; c < db->context_count; c++)
            used += inclusive[c] != 0;
        sparse_count += used && sums_are_sparse(used, db->context_count);
        check_metric(db, m, 1);
    }
    assert_in_range(sparse_count, 1, db->metric_count - 1);
}

static void named_frames_are_code_with_sources(void **state)
{
    (void)state;
    assert_true(g_file_set_contents("script.py", "pass\n", -1, NULL));
    g_autofree char *file = g_canonicalize_filename("script.py", NULL);
    write_tiny((struct tiny_node){"a", "<module>", .file = file});
    write_tiny((struct tiny_node){"b", "<lambda>", .rank = 1});
    g_autoptr(Database) db = reduced("run");
    assert_int_equal(db->context_count, 4);
    assert_int_equal(db->scopes[db->scope_of[1]].scope.flags, SCOPE_FLAG_MAIN_THREAD);
    assert_int_equal(db->scopes[db->scope_of[2]].scope.flags, 0);
    assert_int_equal(db->scopes[db->scope_of[3]].scope.flags, 0);
    g_autoptr(GBytes) text = database_source(db, db->scopes[db->scope_of[2]].file, NULL);
    assert_non_null(text);
    assert_memory_equal(g_bytes_get_data(text, NULL), "pass\n", 5);
}

static void imported_frames_get_flags_and_no_sources(void **state)
{
    (void)state;
    assert_true(g_file_set_contents("script.py", "pass\n", -1, NULL));
    g_autofree char *file = g_canonicalize_filename("script.py", NULL);
    write_tiny((struct tiny_node){"a", "<module>", file, .launcher = IMPORT_LAUNCHER});
    write_tiny((struct tiny_node){"b", "<no activity>", NULL, IMPORT_LAUNCHER, .rank = 1});
    write_tiny((struct tiny_node){"c", "libx.so+0x1a80", NULL, IMPORT_LAUNCHER, .rank = 2});
    write_tiny((struct tiny_node){"d", "<omp work>", NULL, IMPORT_LAUNCHER, .rank = 3});
    check_any_threads_and_workers();
    g_autoptr(Database) db = reduced("run");
    const uint32_t flags[] = {0,
                              SCOPE_FLAG_MAIN_THREAD,
                              0,
                              SCOPE_FLAG_PSEUDO,
                              SCOPE_FLAG_STRIPPED,
                              SCOPE_FLAG_PSEUDO | SCOPE_FLAG_OMP_STATE};
    assert_int_equal(db->context_count, G_N_ELEMENTS(flags));
    for (uint32_t c = 0; c < G_N_ELEMENTS(flags); c++)
        assert_int_equal(db->scopes[db->scope_of[c]].scope.flags, flags[c]);
    assert_false(database_has_source(db, db->scopes[db->scope_of[2]].file));
}

static void a_changed_node_file_is_not_misread(void **state)
{
    (void)state;
    write_tiny((struct tiny_node){"a", .amount = 1});
    g_autoptr(Database) db = reduced("run");
    write_tiny((struct tiny_node){"a", .function = "another function"});
    struct error error = {0};
    assert_null(node_reader_open(db, 0, &error));
    assert_contains(error.message, "has changed since");
}

int main(void)
{
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(statistics_match_the_streams),
        SCRATCH_TEST(only_heavy_contexts_get_a_row_of_ranks),
        SCRATCH_TEST(any_threads_and_workers_give_the_same_bytes),
        SCRATCH_TEST(metrics_come_in_the_order_asked_for),
        SCRATCH_TEST(invalid_utf8_is_replaced_and_idle_contexts_dropped),
        SCRATCH_TEST(nodes_share_one_clock),
        SCRATCH_TEST(manifest_describes_the_ending),
        SCRATCH_TEST(a_sum_beyond_64_bits_is_scaled),
        SCRATCH_TEST(a_scale_beyond_its_limit_is_refused),
        SCRATCH_TEST(sparse_metrics_match_the_streams),
        SCRATCH_TEST(named_frames_are_code_with_sources),
        SCRATCH_TEST(imported_frames_get_flags_and_no_sources),
        SCRATCH_TEST(a_changed_node_file_is_not_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
