/* Trees with far more depth, or far more metrics, than the collector gives them. */
#include "tests/unit/scratch.h"

#include "common/util/system.h"
#include "exchange/common/export.h"
#include "pipeline/finish/finish.h"
#include "tests/unit/chain.h"
#include "view/diff/diff.h"
#include "view/query/depth.h"

enum { DEPTH = 30000, METRICS = 7, LIBC = 1 };

static struct database *open_chain(struct chain chain)
{
    system_remove_tree("chain");
    system_remove_tree("chain.zip");
    chain_write(&chain, "chain");
    assert_true(finish_result("chain", &(struct finish_options){.quiet = true}, NULL));
    return database_open("chain", NULL);
}

static struct chain chain_of(enum scope_kind kind, uint32_t module, enum chain_samples samples)
{
    return (struct chain){.link = {.name = "f", .line = 1, .kind = kind, .module = module},
                          .other_link = {.name = "g", .line = 2, .kind = kind, .module = module},
                          .depth = DEPTH,
                          .metrics = METRICS,
                          .samples = samples,
                          .allocates = true};
}

static const struct table *table_named(const struct answer *answer, const char *name)
{
    for (guint i = 0;; i++) {
        assert_true(i < answer->tables->len);
        const struct table *table = answer->tables->pdata[i];
        if (strcmp(table->name, name) == 0)
            return table;
    }
}

static union cell first_cell(const struct table *table, const char *column)
{
    assert_true(table_row_count(table) > 0 && table_find_column(table, column) >= 0);
    return table_cell(table, 0, table_find_column(table, column));
}

static bool export_as(struct database *db, const char *format, struct error *error)
{
    return export_result(db, export_format_find(format, NULL), &(struct export_options){0}, format,
                         error);
}

static void a_library_works_for_its_caller_at_any_depth(void **state)
{
    (void)state;
    g_autoptr(Database) db = open_chain(chain_of(SCOPE_FUNCTION, LIBC, EACH_HAS_ALL));
    g_autoptr(Profile) profile = profile_new(db);
    struct query query = {.view = "memory", .output_mode = OUTPUT_SCRIPT};
    g_autoptr(Answer) answer = query_answer(profile, &query, NULL);
    const struct table *rows = table_named(answer, "rows");
    assert_int_equal(table_row_count(rows), 1);
    assert_string_equal(first_cell(rows, "call").text, "f");
    assert_string_equal(first_cell(rows, "path").text, "main thread > main");
    assert_int_equal(first_cell(rows, "bytes_allocated").number, (uint64_t)DEPTH * CHAIN_AMOUNT);

    g_autoptr(Comparison) comparison =
        comparison_new((struct profile *[]){profile, profile}, &(struct diff_options){0}, NULL);
    g_autoptr(Answer) changes = comparison_answer(comparison, &query);
    assert_string_equal(first_cell(table_named(changes, "functions"), "caller").text, "main");
}

static void nested_loops_belong_to_their_function(void **state)
{
    (void)state;
    g_autoptr(Database) db = open_chain(chain_of(SCOPE_LOOP, 0, EACH_HAS_ALL));
    for (uint32_t context = DEPTH / 2; context < db->context_count; context++)
        assert_int_equal(frame_of(db, context), CHAIN_FIRST_LINK - 1);
    g_autoptr(Profile) profile = profile_new(db);
    g_autoptr(Answer) answer = query_answer(
        profile, &(struct query){.view = "top-down", .output_mode = OUTPUT_SCRIPT}, NULL);
    assert_int_equal(depth_count_path_frames(answer), 1 + 2 * (DEPTH + 1));
}

static void one_long_path_is_exported(void **state)
{
    (void)state;
    g_autoptr(Database) db = open_chain(chain_of(SCOPE_INLINE, 0, LAST_HAS_ALL));
    assert_true(export_as(db, "folded", NULL) && export_as(db, "pprof", NULL));
    g_autoptr(GString) expected = g_string_new("main thread;main");
    for (int i = 0; i < DEPTH / 2; i++)
        g_string_append(expected, ";f;g");
    g_string_append_printf(expected, " %d\n", CHAIN_AMOUNT);
    g_autoptr(GBytes) folded = scratch_read("folded");
    assert_int_equal(g_bytes_get_size(folded), expected->len);
    assert_memory_equal(g_bytes_get_data(folded, NULL), expected->str, expected->len);

    /* gzip ends with the size of its content. A line of a location takes 6 bytes. */
    g_autoptr(GBytes) pprof = scratch_read("pprof");
    struct cursor gzip = cursor_over(g_bytes_get_data(pprof, NULL), g_bytes_get_size(pprof));
    cursor_take(&gzip, cursor_left(&gzip) - 4);
    assert_in_range(cursor_fixed(&gzip, 4), 6 * DEPTH, 6 * DEPTH + 1000);
}

static void assert_too_deep(bool succeeded, struct error *error)
{
    assert_false(succeeded);
    assert_int_equal(error->code, EOVERFLOW);
    assert_contains(error->message, "chain is too deep");
    error_clear(error);
}

static void every_path_of_a_long_chain_is_refused(void **state)
{
    (void)state;
    g_autoptr(Database) db = open_chain(chain_of(SCOPE_FUNCTION, 0, EACH_HAS_ALL));
    g_autoptr(Profile) profile = profile_new(db);
    struct error error = {0};
    assert_too_deep(export_as(db, "folded", &error), &error);
    assert_too_deep(export_as(db, "pprof", &error), &error);
    const char *const names[] = {"top-down", "bottom-up", "memory"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct query query = {.view = names[i], .output_mode = OUTPUT_SCRIPT, .depth = 1e9};
        assert_too_deep(query_answer(profile, &query, &error), &error);
        query.limit = 20;
        g_autoptr(Answer) part = query_answer(profile, &query, NULL);
        assert_int_equal(table_row_count(table_named(part, "rows")), 20);
    }
}

static void the_stated_depths_have_no_limit(void **state)
{
    (void)state;
    /* The entry and `main` count as calls. */
    const uint32_t deepest[] = {[SCOPE_FUNCTION] = 16384 - 2, [SCOPE_INLINE] = 4096};
    for (enum scope_kind kind = SCOPE_FUNCTION; kind <= SCOPE_INLINE; kind++) {
        struct chain chain = chain_of(kind, 0, LAST_HAS_ALL);
        for (chain.depth = deepest[kind]; chain.depth <= deepest[kind] + 1; chain.depth++) {
            g_autoptr(Database) db = open_chain(chain);
            assert_true(depth_check_paths(db, MAX_UNCHECKED_PATH_FRAMES, NULL));
            assert_int_equal(depth_check_paths(db, UINT64_MAX, NULL), chain.depth == deepest[kind]);
        }
    }
}

/* By the first column, which is an id, a kind or a line. */
static double value_in(const struct table *table, union cell key, const char *column)
{
    for (size_t row = 0; row < table_row_count(table); row++) {
        union cell own = table_cell(table, row, 0);
        if (table_column(table, 0)->type == CELL_TEXT ? g_str_equal(own.text, key.text)
                                                      : own.number == key.number)
            return table_cell(table, row, table_find_column(table, column)).number;
    }
    fail_msg("a row is missing");
    return 0;
}

static void assert_columns_agree(struct profile *profile, struct query query, const char *metric)
{
    g_autoptr(Answer) all = query_answer(profile, &query, NULL);
    query.metric = metric;
    g_autoptr(Answer) one = query_answer(profile, &query, NULL);
    const struct table *alone = table_named(one, "rows");
    assert_true(table_row_count(alone) > 0);
    for (size_t row = 0; row < table_row_count(alone); row++)
        for (int side = 0; side < 2; side++) {
            const char *name = side ? "exclusive" : "inclusive";
            g_autofree char *column = g_strconcat(metric, "_", name, NULL);
            union cell key = table_cell(alone, row, 0);
            assert_int_equal(value_in(table_named(all, "rows"), key, column),
                             value_in(alone, key, name));
        }
}

static void each_of_many_metrics_has_its_columns(void **state)
{
    (void)state;
    struct chain chain = {.other_link = {.name = "main", .kind = SCOPE_FUNCTION},
                          .depth = 40,
                          .metrics = 40,
                          .samples = EACH_HAS_ITS_OWN};
    const struct {
        const char *view;
        enum scope_kind kind;
    } cases[] = {{"top-down", SCOPE_LINE},
                 {"bottom-up", SCOPE_LINE},
                 {"flat", SCOPE_LOOP},
                 {"loops", SCOPE_LOOP},
                 {"source", SCOPE_LINE}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        chain.link = (struct node_name){.file = "a.c", .line = 1, .kind = cases[i].kind};
        g_autoptr(Database) db = open_chain(chain);
        g_autoptr(Profile) profile = profile_new(db);
        struct query query = {OUTPUT_SCRIPT, cases[i].view, .depth = 100, .file = "a.c"};
        assert_columns_agree(profile, query, "M31");
        assert_columns_agree(profile, query, "M32");
        query.selection.ranks = "0";
        assert_columns_agree(profile, query, "M39");
    }
}

int main(void)
{
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_library_works_for_its_caller_at_any_depth),
        SCRATCH_TEST(nested_loops_belong_to_their_function),
        SCRATCH_TEST(one_long_path_is_exported),
        SCRATCH_TEST(every_path_of_a_long_chain_is_refused),
        SCRATCH_TEST(the_stated_depths_have_no_limit),
        SCRATCH_TEST(each_of_many_metrics_has_its_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
