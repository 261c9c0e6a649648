/* Seeded damage behind valid checksums: the reader must refuse it, or keep its promises.
 * FUZZ_ROUNDS sets the number of rounds. */
#include "tests/unit/scratch.h"

#include <omp.h>
#include <stdlib.h>

#include "bench/generator/generate.h"
#include "common/database_format.h"
#include "prof/manifest.h"
#include "prof/reduce.h"
#include "view/snapshot.h"

#define DATABASE "run/" RESULT_DATABASE

static void mutate(struct buffer *payload, GRand *random)
{
    for (int changes = g_rand_int_range(random, 1, 4); changes && payload->size; changes--) {
        /* Counts and lengths stand at the front. */
        size_t reach = g_rand_boolean(random) ? payload->size : MIN(payload->size, 32);
        size_t at = g_rand_int_range(random, 0, (int32_t)reach);
        size_t length = g_rand_int_range(random, 1, 10);
        switch (g_rand_int_range(random, 0, 8)) {
        case 0:
            payload->size = at;
            break;
        case 1:
            memset(payload->data + at, 0xff, MIN(payload->size - at, length));
            break;
        case 2:
            payload->data[at] = 0;
            break;
        default:
            payload->data[at] ^= 1 << g_rand_int_range(random, 0, 8);
        }
    }
}

static void write_damaged(const struct block_file *original, GRand *random)
{
    unlink(DATABASE);
    struct block_writer *writer = block_writer_create(DATABASE, DATABASE_KIND, NULL);
    size_t victim = g_rand_int_range(random, 0, (int32_t)original->block_count);
    AUTO_BUFFER payload = {0};
    for (size_t b = 0; b < original->block_count; b++) {
        const struct block *block = &original->blocks[b];
        if (b != victim) {
            block_writer_put_encoded(writer, block->encoded, block->encoded_size);
        } else if (g_rand_int_range(random, 0, 20)) {
            assert_true(block_file_read(original, block, &payload, NULL));
            mutate(&payload, random);
            block_writer_put(writer, block->type, block->key, &payload);
        }
    }
    assert_true(blocks_seal(writer, NULL));
    block_writer_free(writer);
}

static void check_tables(struct database *db)
{
    for (uint32_t c = 1; c < db->context_count; c++) {
        const struct db_scope *scope = &db->scopes[db->scope_of[c]];
        assert_true(db->parent[c] < c && c < db->subtree_end[c]);
        assert_true(db->subtree_end[c] <= db->subtree_end[db->parent[c]]);
        assert_true(scope->function < db->scope_count && scope->module < db->module_count);
        assert_true(g_utf8_validate(scope->scope.name, -1, NULL));
    }
    for (uint32_t m = 0; m < db->metric_count; m++)
        assert_true(db->metrics[m].metric.unit <= UNIT_BYTES);
    for (uint32_t f = 0; f < db->file_count; f++)
        g_bytes_unref(database_source(db, f, NULL));
}

static void read_amounts(struct database *db)
{
    g_autofree uint64_t *row = g_new(uint64_t, db->rank_count + 1);
    for (uint32_t m = 0; m < db->metric_count; m++)
        for (uint32_t c = 0; c < db->context_count; c += 7) {
            struct spread spread;
            if (database_spread(db, m, OVER_RANKS, c, &spread, NULL) && spread.sum)
                assert_true(MAX(spread.at_minimum, spread.at_maximum) < db->rank_count);
            if (database_spread(db, m, OVER_STREAMS, c, &spread, NULL) && spread.sum)
                assert_true(MAX(spread.at_minimum, spread.at_maximum) < db->stream_count);
            database_rank_row(db, m, c, row, NULL);
        }
}

static void read_streams(struct database *db)
{
    AUTO_BUFFER read = {0};
    for (uint32_t s = 0; s < db->stream_count; s++) {
        g_autoptr(NodeReader) reader =
            node_reader_open(db, db->ranks[db->streams[s].rank].node, NULL);
        if (reader && node_reader_values(reader, s, &read, NULL))
            for (size_t at = 0; at < read.size; at += sizeof(struct value)) {
                const struct value *value = (const struct value *)(read.data + at);
                assert_true(value->context < db->context_count && value->metric < db->metric_count);
            }
        if (reader && node_reader_points(reader, s, true, &read, NULL))
            for (size_t at = 0; at < read.size; at += sizeof(struct point))
                assert_true(((const struct point *)(read.data + at))->context < db->context_count);
    }
}

static void damage_is_refused_or_harmless(void **state)
{
    (void)state;
    struct invented_run run = {.nodes = 2,
                               .ranks = 2,
                               .threads = 2,
                               .contexts = 100,
                               .samples = 70,
                               .metrics = 2,
                               .trace = true};
    assert_true(generate(&run, "run", NULL));
    g_autoptr(GArray) inputs = inputs_list("run", NULL);
    assert_true(reduce(&(struct reduction){"run", inputs, NULL, LONE_CREW}, NULL));
    g_autoptr(GBytes) bytes = scratch_read(DATABASE);
    struct block_file original;
    assert_true(block_file_open(&original, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                DATABASE_KIND, DATABASE, NULL));

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    long rounds = strtol(g_getenv("FUZZ_ROUNDS") ?: "1000", NULL, 10), opened = 0;
    for (long round = 0; round < rounds; round++) {
        write_damaged(&original, random);
        unlink("run/" RESULT_MANIFEST);
        g_autoptr(GError) error = NULL;
        g_autoptr(Database) db = manifest_write("run", false, &error);
        assert_true(!db != !error);
        if (!db)
            continue;
        opened++;
        check_tables(db);
        read_amounts(db);
        read_streams(db);
        g_autoptr(Snapshot) snapshot = snapshot_new(db);
        g_free(snapshot_summary(snapshot, NULL));
        if (opened % 16 == 0)
            g_bytes_unref(snapshot_page(snapshot, true, NULL));
    }
    assert_in_range(opened, rounds / 10, rounds * 9 / 10);
    block_file_close(&original);
}

int main(void)
{
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    omp_set_num_threads(1);
    const struct CMUnitTest tests[] = {SCRATCH_TEST(damage_is_refused_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
