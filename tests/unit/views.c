/* The views against plain recomputations, and the writers against any text. */
#include "tests/unit/scratch.h"

#include <math.h>

#include "bench/generator/generate.h"
#include "common/database/working_threads.h"
#include "pipeline/finish/finish.h"
#include "view/analysis/oversubscription.h"
#include "view/query/query.h"
#include "view/render/number_format.h"
#include "view/render/render.h"

static struct profile *profile;

static int open_invented_run(void **state)
{
    struct invented_run run = {
        .nodes = 3, .ranks = 2, .threads = 2, .contexts = 3000, .samples = 400, .metrics = 2};
    bool ok = scratch_enter(state) == 0 && generate(&run, "result", NULL) &&
              finish_result("result", &(struct finish_options){.quiet = true}, NULL);
    struct database *db = ok ? database_open("result", NULL) : NULL;
    profile = db ? profile_new(db) : NULL;
    return !profile;
}

static int close_invented_run(void **state)
{
    struct database *db = profile->db;
    profile_free(profile);
    database_close(db);
    return scratch_leave(state);
}

static struct answer *ask(struct query query)
{
    struct error error = {0};
    query.output_mode = OUTPUT_SCRIPT;
    struct answer *answer = query_answer(profile, &query, &error);
    if (!answer)
        fail_msg("%s", error.message);
    return answer;
}

static union cell cell(const struct answer *answer, size_t row, const char *column)
{
    const struct table *table = answer->tables->pdata[0];
    assert_true(table_find_column(table, column) >= 0);
    return table_cell(table, row, table_find_column(table, column));
}

static size_t row_count(const struct answer *answer)
{
    return table_row_count(answer->tables->pdata[0]);
}

static void assert_seconds(double seconds, double nanoseconds)
{
    if (fabs(seconds * 1e9 - nanoseconds) > 100)
        fail_msg("%.9f s is not %.0f ns", seconds, nanoseconds);
}

/* Whether the frames from `frame` outwards have the scopes of a bottom-up row's id. */
static bool begins_chain(const struct database *db, uint32_t frame, char **scopes)
{
    for (; *scopes; scopes++, frame = frame_of(db, db->parent[frame]))
        if (frame == ROOT_CONTEXT || db->scope_of[frame] != g_ascii_strtoull(*scopes, NULL, 10))
            return false;
    return true;
}

static struct cost cost_of_chain(const char *id)
{
    struct database *db = profile->db;
    const uint64_t *self = database_self(db, 0, NULL);
    g_auto(GStrv) scopes = g_strsplit(id, ".", -1);
    struct cost cost = {0};
    for (uint32_t context = 1; context < db->context_count; context++) {
        uint32_t frame = frame_of(db, context);
        cost.exclusive += begins_chain(db, frame, scopes) ? self[context] : 0;
        while (frame != ROOT_CONTEXT && !begins_chain(db, frame, scopes))
            frame = frame_of(db, db->parent[frame]);
        cost.inclusive += frame != ROOT_CONTEXT ? self[context] : 0;
    }
    return cost;
}

static void a_chain_of_callers_costs_the_samples_that_hold_it(void **state)
{
    (void)state;
    g_autoptr(Answer) answer = ask((struct query){.view = "bottom-up", .limit = 600});
    assert_int_equal(row_count(answer), 600);
    for (size_t row = 0; row < row_count(answer); row++) {
        struct cost cost = cost_of_chain(cell(answer, row, "id").text);
        assert_seconds(cell(answer, row, "inclusive").number, (double)cost.inclusive);
        assert_seconds(cell(answer, row, "exclusive").number, (double)cost.exclusive);
    }
}

/* `kinds` holds the initials of the kinds of row to count. */
static double sum_of(struct query query, const char *column, const char *kinds)
{
    g_autoptr(Answer) answer = ask(query);
    double sum = 0;
    for (size_t row = 0; row < row_count(answer); row++)
        if (!kinds || strchr(kinds, *cell(answer, row, "kind").text))
            sum += cell(answer, row, column).number;
    return sum;
}

static void every_view_adds_up_to_the_whole(void **state)
{
    (void)state;
    double whole = (double)database_inclusive(profile->db, 0, NULL)[ROOT_CONTEXT];
    assert_seconds(sum_of((struct query){.view = "top-down"}, "inclusive", "e"), whole);
    assert_seconds(sum_of((struct query){.view = "top-down"}, "exclusive", "fi"), whole);
    assert_seconds(sum_of((struct query){.view = "flat"}, "exclusive", NULL), whole);
    assert_seconds(sum_of((struct query){.view = "ranks"}, "total", NULL), whole);
    assert_seconds(sum_of((struct query){.view = "threads"}, "total", NULL), whole);
    const struct selection parts[] = {
        {.ranks = "0-2"}, {.ranks = "3, 4,5", .threads = "0"}, {.ranks = "3-9", .threads = "1"}};
    double sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        sum += sum_of((struct query){.view = "flat", .selection = parts[i]}, "exclusive", NULL);
    assert_seconds(sum, whole);
    assert_seconds(sum_of((struct query){.view = "ranks"}, "mpi", NULL),
                   1e9 * sum_of((struct query){.view = "mpi"}, "seconds", NULL));
}

static void assert_spread_is_selection(const char *tree, const char *over, struct selection part,
                                       size_t place)
{
    g_autoptr(Answer) rows =
        ask((struct query){.view = tree, .selection = part, .limit = 200, .depth = 20});
    g_autoptr(GString) ids = g_string_new(NULL);
    for (size_t row = 0; row < row_count(rows); row++)
        g_string_append_printf(ids, "%s%s", row ? "," : "", cell(rows, row, "id").text);
    g_autoptr(Answer) spread =
        ask((struct query){.view = "spread", .tree = tree, .over = over, .at = ids->str});
    assert_int_equal(row_count(spread), 200);
    for (size_t row = 0; row < row_count(rows); row++) {
        g_auto(GStrv) amounts = g_strsplit(cell(spread, row, "amounts").text, " ", -1);
        double difference =
            g_ascii_strtod(amounts[place], NULL) - cell(rows, row, "inclusive").number;
        assert_true(fabs(difference) < 1e-6);
    }
}

static void a_spread_agrees_with_a_selection(void **state)
{
    (void)state;
    const char *const trees[] = {"top-down", "bottom-up", "flat"};
    for (size_t i = 0; i < G_N_ELEMENTS(trees); i++) {
        assert_spread_is_selection(trees[i], "ranks", (struct selection){.ranks = "3"}, 3);
        assert_spread_is_selection(trees[i], "threads",
                                   (struct selection){.ranks = "4", .threads = "1"}, 9);
    }
}

static void assert_json(const GString *text)
{
    json_error_t error;
    json_auto_t *value = json_loadb(text->str, text->len, 0, &error);
    if (!value)
        fail_msg("%s in %s", error.text, text->str);
}

static void any_query_gets_an_answer_or_an_error(void **state)
{
    (void)state;
    static const char *const values[] = {
        "0",   "1",    "3",       "0.5",    "1e9",      "4294967295", "-1",     "nan",
        "2.1", "5.5.", ".",       ",",      "0-",       "1-2,2",      "flat",   "bottom-up",
        "",    "e",    "threads", "CYCLES", "unit0.cc", "inclusive",  "\xff%s", "70,71"};
    GRand *random = g_rand_new_with_seed(1);
    int answered = 0;
    for (int round = 0; round < 800; round++) {
        struct query query = {.output_mode = round % 3, .limit = 50};
        for (int count = g_rand_int_range(random, 0, 4); count--;)
            query_set(
                &query,
                query_parameters[g_rand_int_range(random, 0, (int)query_parameter_count)].name,
                values[g_rand_int_range(random, 0, G_N_ELEMENTS(values))], NULL);
        query.view = view_registry[g_rand_int_range(random, 0, (int)view_count)].name;
        struct error error = {0};
        g_autoptr(Answer) answer = query_answer(profile, &query, &error);
        assert_true(!answer != !error.code);
        if (!answer)
            continue;
        answered++;
        g_autoptr(GString) out = g_string_new(NULL);
        if (query.output_mode == OUTPUT_VIEWER)
            render_viewer_json(out, answer);
        else
            render_json(out, NULL, answer);
        assert_json(out);
        render_text(out, answer, 40);
    }
    assert_true(answered > 300);
    g_rand_free(random);
}

static void any_text_survives_json_and_fits_a_terminal(void **state)
{
    (void)state;
    static const gunichar characters[] = {'a', ' ',  '"',  '\\', '\n',  '\t',   27,
                                          127, 0x9b, 0xa9, 0xe9, 0x301, 0x4e2d, 0x1f600};
    GRand *random = g_rand_new_with_seed(2);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int length = g_rand_int_range(random, 0, 120); length--;)
            g_string_append_unichar(
                text, characters[g_rand_int_range(random, 0, G_N_ELEMENTS(characters))]);
        g_autoptr(Answer) answer = answer_new();
        struct table *table =
            answer_table(answer, "rows", text->str, round % 2 ? TABLE_ROWS : TABLE_SENTENCES);
        record_text(table, COLUMN("label", "Label", CELL_TEXT), text->str);

        g_autoptr(GString) out = g_string_new(NULL);
        render_json(out, NULL, answer);
        json_auto_t *parsed = json_loads(out->str, 0, NULL);
        const char *read = NULL;
        assert_int_equal(json_unpack(parsed, "{s:[{s:s}]}", "rows", "label", &read), 0);
        assert_string_equal(read, text->str);

        render_text(g_string_truncate(out, 0), answer, 40);
        int column = 0;
        for (const char *at = out->str; *at; at = g_utf8_next_char(at)) {
            gunichar character = g_utf8_get_char(at);
            assert_true(character == '\n' || !g_unichar_iscntrl(character));
            column =
                character == '\n' ? 0 : column + (character != 0x301) + g_unichar_iswide(character);
            assert_true(column <= 40);
        }
    }
    g_rand_free(random);
}

static void numbers_are_written_plainly(void **state)
{
    (void)state;
    const struct {
        double number;
        const char *decimal, *seconds;
    } cases[] = {{0, "0", "0 s"},
                 {1e-9, "0.000000001", "0.00 us"},
                 {0.0125, "0.0125", "12.5 ms"},
                 {0.99996, "0.99996", "1.00 s"},
                 {100, "100", "100 s"},
                 {3.6e11, "360000000000", "100000000 h"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) out = g_string_new(NULL);
        render_decimal(out, cases[i].number, 9);
        assert_string_equal(out->str, cases[i].decimal);
        assert_string_equal(format_number(cases[i].number, CELL_SECONDS).text, cases[i].seconds);
    }
    assert_string_equal(format_count(1234567, "rank").text, "1,234,567 ranks");
}

static void assert_renamed(char *(*change)(const char *), const char *name, const char *expected)
{
    g_autofree char *changed = change(name);
    assert_string_equal(changed ? changed : "", expected);
}

static void names_are_understood(void **state)
{
    (void)state;
    assert_renamed(format_short_name, "std::vector<int>::size", "");
    assert_renamed(format_short_name,
                   "std::vector<double, std::allocator<double> >::at(unsigned long)",
                   "std::vector<...>::at(...)");
    assert_renamed(format_short_name,
                   "std::basic_ostream<char, std::char_traits<char> >::operator<<(int)",
                   "std::basic_ostream<...>::operator<<(...)");
    assert_renamed(format_short_name, "a name that is long enough and opens < but never closes",
                   "");
    const char *const symbols[] = {"MPI_Comm_split", "PMPI_Comm_split",     "pmpi_comm_split__",
                                   "MPI_COMM_SPLIT", "mpi_comm_split_f08_", "ompi_comm_split_f"};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        assert_renamed(mpi_call_name, symbols[i], "MPI_Comm_split");
    assert_renamed(mpi_call_name, "ompi_mpi_finalize", "MPI_Finalize");
    assert_renamed(mpi_call_name, "ompi_request_default_wait", "");
}

static void oversubscribed_cores_are_told_from_sleep(void **state)
{
    (void)state;
    /* Two ranks of two threads, which live for 10 s. */
    const struct {
        const char *bindings[2];
        uint32_t second_node;
        double main_cpu, other_cpu, waited;
        uint32_t threads, cores;
    } cases[] = {
        {{"0-1", "0-1"}, 0, 5, 5, 20, 4, 2},  /* unbound, on a small node */
        {{"0", "1"}, 0, 5, 5, 20, 2, 1},      /* each rank's threads bound to one core */
        {{"0,2", "0,2"}, 1, 5, 5, 0, 0, 0},   /* the same numbers, on two nodes */
        {{"0-3", "0-3"}, 0, 5, 5, 0, 0, 0},   /* enough cores, so they slept */
        {{"0-1", "0-1"}, 0, 5, 0.1, 0, 0, 0}, /* helpers do not count */
        {{"0-1", "0-1"}, 0, 1, 1, 1, 4, 2},   /* mostly asleep, they rarely meet */
        {{"", ""}, 0, 5, 5, 0, 0, 0},         /* no binding is known */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct db_rank ranks[2];
        struct db_stream streams[4];
        for (uint32_t rank = 0; rank < 2; rank++)
            ranks[rank] = (struct db_rank){.node = rank * cases[i].second_node,
                                           .binding = cases[i].bindings[rank],
                                           .first_stream = 2 * rank,
                                           .stream_count = 2};
        for (uint32_t at = 0; at < 4; at++)
            streams[at] = (struct db_stream){
                .rank = at / 2,
                .kind = STREAM_THREAD,
                .end = 10e9,
                .user_time = (uint64_t)(1e9 * (at % 2 ? cases[i].other_cpu : cases[i].main_cpu))};
        struct oversubscription oversubscription = oversubscription_find(&(struct database){
            .ranks = ranks, .rank_count = 2, .streams = streams, .stream_count = 4});
        assert_true(fabs(oversubscription.seconds - cases[i].waited) < 1e-6);
        assert_int_equal(oversubscription.threads, cases[i].threads);
        assert_int_equal(oversubscription.cores, cases[i].cores);
    }
}

static void idle_threads_are_told_from_working_ones(void **state)
{
    (void)state;
    /* Each lives for 10 s. Being woken 1,000 times a second may take 6% of that. */
    const struct {
        double cpu_seconds;
        uint32_t number, metric_flags;
        bool is_main_thread, is_working, is_idle_helper;
    } cases[] = {
        {0.05, 1, METRIC_CPU_CLOCK, false, false, true},
        {0.5, 1, METRIC_CPU_CLOCK, false, true, false},
        {0.5, 1, METRIC_WALL_CLOCK, false, false, true},
        {0.05, 0, METRIC_CPU_CLOCK, true, true, false},  /* a program that sleeps */
        {0.05, 1, METRIC_CPU_CLOCK, true, false, false}, /* the shell that waits for it */
        {0, 1, METRIC_CPU_CLOCK, false, true, false},    /* an import, without clocks */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct db_metric metric = {.metric = {.frequency = 1000, .flags = cases[i].metric_flags}};
        struct db_stream stream = {.number = cases[i].number,
                                   .kind = STREAM_THREAD,
                                   .is_main_thread = cases[i].is_main_thread,
                                   .end = 10e9,
                                   .user_time = (uint64_t)(1e9 * cases[i].cpu_seconds)};
        double limit = thread_idle_limit(&(struct database){
            .metrics = &metric, .metric_count = 1, .streams = &stream, .stream_count = 1});
        assert_int_equal(thread_is_working(&stream, limit), cases[i].is_working);
        assert_int_equal(thread_is_idle_helper(&stream, limit), cases[i].is_idle_helper);
    }
}

static void sparse_values_agree_with_dense_sums(void **state)
{
    (void)state;
    const struct database *db = profile->db;
    g_autofree uint32_t *odd = g_new(uint32_t, db->context_count / 2);
    for (uint32_t i = 0; i < db->context_count / 2; i++)
        odd[i] = 2 * i + 1;
    /* From a value in every context to none at all. */
    for (uint32_t step = 1; step < 10 * db->context_count; step *= 7) {
        g_autofree uint64_t *self = g_new0(uint64_t, db->context_count);
        g_autofree uint64_t *inclusive = g_new0(uint64_t, db->context_count);
        uint64_t under_odd = 0;
        for (uint32_t context = step - 1; context < db->context_count; context += step) {
            bool is_under_odd = false;
            inclusive[ROOT_CONTEXT] += self[context] = context + 1;
            for (uint32_t at = context; at != ROOT_CONTEXT; at = db->parent[at]) {
                inclusive[at] += self[context];
                is_under_odd |= at % 2;
            }
            under_odd += is_under_odd ? self[context] : 0;
        }
        g_autoptr(MetricValues) values = metric_values_from_self(profile, 0, self);
        assert_int_equal(values->contexts.count, db->context_count / step);
        assert_null(values->by_context);
        for (uint32_t context = 0; context < db->context_count; context++) {
            assert_int_equal(metric_values_self(values, context), self[context]);
            assert_int_equal(metric_values_of_context(values, context).inclusive,
                             inclusive[context]);
        }
        assert_int_equal(
            metric_values_of_set(values, odd, db->context_count / 2, sizeof *odd).inclusive,
            under_odd);
    }
}

/* The first point after a time says where the stream was then. */
static uint32_t context_at(const struct buffer *points, uint64_t time, size_t *next)
{
    const struct point *list = (struct point *)points->data;
    for (; *next < points->size / sizeof *list; ++*next)
        if (list[*next].time >= time)
            return list[*next].context;
    return ROOT_CONTEXT;
}

static void a_window_of_a_trace_is_that_part_of_the_whole(void **state)
{
    (void)state;
    struct invented_run run = {.nodes = 2,
                               .ranks = 1,
                               .threads = 1,
                               .contexts = 300,
                               .samples = 200000,
                               .metrics = 1,
                               .counted = 2,
                               .trace = true};
    assert_true(generate(&run, "long", NULL));
    assert_true(finish_result("long", &(struct finish_options){.quiet = true}, NULL));
    g_autoptr(Database) db = database_open("long", NULL);
    g_autoptr(NodeReader) reader = node_reader_open(db, 1, NULL);
    AUTO_BUFFER whole = {0};
    AUTO_BUFFER part = {0};
    assert_true(node_reader_points(reader, 1, true, &whole, NULL));
    /* Some of these hold the ends of blocks. */
    for (uint64_t from = 0, length = db->duration / 20; from < db->duration; from += length) {
        node_reader_narrow(reader, (struct time_window){from, from + length});
        assert_true(node_reader_points(reader, 1, true, &part, NULL));
        assert_true(part.size < whole.size * 2 / 3);
        size_t in_whole = 0, in_part = 0;
        for (uint64_t time = from; time <= from + length; time += 200000)
            assert_int_equal(context_at(&part, time, &in_part),
                             context_at(&whole, time, &in_whole));
    }
}

static void paths_are_whole_and_a_long_table_is_drained(void **state)
{
    (void)state;
    g_autoptr(Answer) answer = answer_new();
    struct table *table = answer_table(answer, "rows", NULL, TABLE_ROWS);
    TABLE_COLUMNS(table, COLUMN("depth", NULL, CELL_INTEGER), PATH_COLUMN("path"));
    const char *const steps[] = {"a", "", "b\"", "c"};
    const int depths[] = {0, 1, 2, 1};
    g_autoptr(GString) expected = g_string_new("depth,path\n");
    for (int row = 0; row < 100000; row++) {
        table_number(table, depths[row % 4]);
        table_text(table, steps[row % 4]);
        g_string_append(expected, row % 4 ? "" : "0,a\n1,a\n2,\"a;b\"\"\"\n1,a;c\n");
    }
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *drained = NULL;
    size_t size;
    FILE *drain = open_memstream(&drained, &size);
    render_csv(out, drain, table);
    fputs(out->str, drain);
    fclose(drain);
    assert_true(out->allocated_len < expected->len / 4);
    assert_true(strcmp(drained, expected->str) == 0);
}

int main(void)
{
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_of_callers_costs_the_samples_that_hold_it),
        cmocka_unit_test(every_view_adds_up_to_the_whole),
        cmocka_unit_test(a_spread_agrees_with_a_selection),
        cmocka_unit_test(any_query_gets_an_answer_or_an_error),
        cmocka_unit_test(any_text_survives_json_and_fits_a_terminal),
        cmocka_unit_test(numbers_are_written_plainly),
        cmocka_unit_test(names_are_understood),
        cmocka_unit_test(oversubscribed_cores_are_told_from_sleep),
        cmocka_unit_test(idle_threads_are_told_from_working_ones),
        cmocka_unit_test(sparse_values_agree_with_dense_sums),
        cmocka_unit_test(a_window_of_a_trace_is_that_part_of_the_whole),
        cmocka_unit_test(paths_are_whole_and_a_long_table_is_drained),
    };
    return cmocka_run_group_tests(tests, open_invented_run, close_invented_run);
}
