/* Where the threads that measure the roofs are put. */
#include "tests/unit/scratch.h"

#include "roofline/cpus.h"

/* Two sockets with two caches of four cores each. Processors 16 to 31 are the second threads. */
static struct cpu_place locate_invented(int cpu)
{
    int core = cpu % 16;
    return (struct cpu_place){
        {[PART_CORE] = core, [PART_SOCKET] = core / 8 * 8, [PART_LAST_CACHE] = core / 4 * 4}};
}

static void threads_spread_as_far_as_their_binding_allows(void **state)
{
    (void)state;
    static const struct {
        const char *binding;
        unsigned count;
        const char *chosen;
        unsigned used[PART_COUNT];
    } cases[] = {
        {"0-31", 1, "0", {1, 1, 1}},        {"0-31", 2, "0,8", {2, 2, 2}},
        {"0-31", 4, "0,4,8,12", {4, 2, 4}}, {"0-31", 18, "0-16,24", {16, 2, 4}},
        {"0-3,16-19", 4, "0-3", {4, 1, 1}}, {"5,21", 3, "5,21", {1, 1, 1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        cpu_set_t binding = {0}, expected = {0};
        cpus_add_list(&binding, cases[i].binding);
        cpus_add_list(&expected, cases[i].chosen);
        struct cpu_choice choice = cpus_choose(&binding, cases[i].count, locate_invented);
        assert_true(CPU_EQUAL(&choice.cpus, &expected));
        assert_memory_equal(choice.used, cases[i].used, sizeof choice.used);
    }
}

static void a_real_processor_shares_its_parts_with_their_first(void **state)
{
    (void)state;
    int cpu = sched_getcpu();
    struct cpu_place place = cpu_locate(cpu);
    for (enum cpu_part part = 0; part < PART_COUNT; part++) {
        assert_in_range(place.in[part], 0, cpu);
        assert_int_equal(cpu_locate(place.in[part]).in[part], place.in[part]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_spread_as_far_as_their_binding_allows),
        cmocka_unit_test(a_real_processor_shares_its_parts_with_their_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
