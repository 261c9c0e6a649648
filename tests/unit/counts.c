#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* ours is a function */
#include <glib.h>

#include "collector/base/hash_map.h"
#include "common/database/database_calls.h"
#include "common/format/nodefile_format.h"
#include "common/settings/settings.h"

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 3000 };
    static uint64_t expected[KEYS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct hash_map map = {0};
    for (uint64_t step = 1; step < 200000; step++) {
        int index = g_rand_int_range(random, 1, KEYS);
        struct hash_map_entry *entry = hash_map_find(&map, 16 * index);
        assert_int_equal(entry ? entry->value[0].number : 0, expected[index]);
        if (entry && g_rand_boolean(random)) {
            hash_map_remove(&map, entry);
            expected[index] = 0;
        } else {
            entry = hash_map_add(&map, 16 * index);
            assert_int_equal(entry->value[0].number, expected[index]);
            expected[index] = entry->value[0].number = step;
        }
    }
}

static const struct node_tables tables = {.context_count = 10};

static void events_come_back_or_are_refused(void **state)
{
    (void)state;
    const struct mpi_event events[] = {{100, 50, EVENT_CALL, 0, 9, 0, 0},
                                       {100, 1ULL << 40, EVENT_SEND, 12345, 70000, 5, UINT32_MAX},
                                       {150, 0, EVENT_RECEIVE, 0, 0, INT32_MAX, 0}};
    AUTO_BUFFER payload = {0};
    AUTO_BUFFER read = {0};
    mpi_events_encode(&payload, events, G_N_ELEMENTS(events));
    assert_true(mpi_events_decode(cursor_over(payload.data, payload.size), &tables, &read));
    assert_int_equal(read.size, sizeof events);
    assert_memory_equal(read.data, events, sizeof events);

    const struct node_tables fewer = {.context_count = 9};
    assert_false(mpi_events_decode(cursor_over(payload.data, payload.size), &fewer, &read));
    for (size_t size = 0; size < payload.size; size++)
        assert_false(mpi_events_decode(cursor_over(payload.data, size), &tables, &read));
}

static void counters_come_back_or_are_refused(void **state)
{
    (void)state;
    const struct node_counter counter = {COUNTER_IO, 9, 3, "/a file", {1, 0, UINT64_MAX}};
    AUTO_BUFFER payload = {0};
    AUTO_BUFFER read = {0};
    counters_encode(&payload, &counter, 1);
    assert_true(counters_decode(cursor_over(payload.data, payload.size), &tables, &read));
    const struct node_counter *back = (const struct node_counter *)read.data;
    assert_int_equal(read.size, sizeof counter);
    assert_memory_equal(back, &counter, 3 * sizeof(uint32_t));
    assert_string_equal(back->name, counter.name);
    assert_memory_equal(back->amounts, counter.amounts, sizeof counter.amounts);
    for (size_t size = 1; size < payload.size; size++)
        assert_false(counters_decode(cursor_over(payload.data, size), &tables, &read));
}

static void calls_are_laid_over_samples(void **state)
{
    (void)state;
    enum { MAIN = 1, WORK, SEND, ITS_FIRST_LINE, INSIDE_SEND, COUNT };
    struct db_scope scopes[] = {{.scope.kind = SCOPE_FUNCTION}, {.scope.kind = SCOPE_LINE}};
    struct database db = {.context_count = COUNT,
                          .scopes = scopes,
                          .to_function = (uint32_t[COUNT]){0},
                          .parent = (uint32_t[]){0, 0, MAIN, MAIN, SEND, SEND},
                          .subtree_end =
                              (uint32_t[]){COUNT, COUNT, SEND, COUNT, INSIDE_SEND, COUNT},
                          .scope_of = (uint32_t[]){0, 0, 0, 0, 1, 0}};
    const struct point samples[] = {{10, WORK}, {20, INSIDE_SEND}, {30, WORK}};
    const struct mpi_event calls[] = {{15, 7, EVENT_CALL, 0, ITS_FIRST_LINE, 0, 0},
                                      {15, 99, EVENT_SEND, 12345, 77, 0, 0},
                                      {40, 5, EVENT_CALL, 0, ITS_FIRST_LINE, 0, 0}};
    const struct point expected[] = {{10, WORK}, {15, MAIN}, {22, SEND},
                                     {30, WORK}, {40, MAIN}, {45, SEND}};
    AUTO_BUFFER points = {0};
    AUTO_BUFFER events = {0};
    buffer_put(&points, samples, sizeof samples);
    buffer_put(&events, calls, sizeof calls);
    database_overlay_calls(&db, &points, &events);
    assert_int_equal(points.size, sizeof expected);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_int_equal(((struct point *)points.data)[i].time, expected[i].time);
        assert_int_equal(((struct point *)points.data)[i].context, expected[i].context);
    }
}

static void counted_events_are_flags(void **state)
{
    (void)state;
    static struct settings settings;
    struct error error;
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    assert_true(settings_load(&settings, "MemLeak@64K,IO,realtime,mpi", &error));
    g_autofree char *spec = settings_to_spec(&settings);
    assert_true(settings_load(&settings, spec, &error));
    assert_true(settings.adapters[ADAPTER_MPI] && settings.adapters[ADAPTER_IO] &&
                settings.adapters[ADAPTER_HEAP]);
    assert_int_equal(settings.memleak_sample, 64 << 10);
    assert_int_equal(settings.event_count, 1);
    assert_string_equal(settings.events[0].name, "REALTIME");

    assert_true(settings_load(&settings, "events=io", &error));
    assert_true(settings.adapters[ADAPTER_IO] && !settings.adapters[ADAPTER_MPI] &&
                !settings.adapters[ADAPTER_HEAP]);
    assert_string_equal(settings.events[0].name, "CPUTIME");
    assert_false(settings_load(&settings, "IO@f100", &error));
    assert_false(settings_load(&settings, "MEMLEAK@often", &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(events_come_back_or_are_refused),
        cmocka_unit_test(counters_come_back_or_are_refused),
        cmocka_unit_test(calls_are_laid_over_samples),
        cmocka_unit_test(counted_events_are_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
