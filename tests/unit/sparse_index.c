#include "view/query/sparse_index.h"
#include "tests/unit/scratch.h"

/* The densities lie on both sides of the change from buckets to words. */
static void every_key_is_found_at_its_position_and_no_other(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 400; round++) {
        uint32_t limit = g_rand_int_range(random, 1, 3000), count = 0;
        uint32_t *keys = g_new(uint32_t, limit);
        g_autofree uint32_t *expected = g_new(uint32_t, limit);
        for (uint32_t key = 0; key < limit; key++) {
            expected[key] = g_rand_int_range(random, 0, 1 << round % 12) ? SPARSE_ABSENT : count;
            if (expected[key] != SPARSE_ABSENT)
                keys[count++] = key;
        }
        struct sparse_index index = sparse_index_new(keys, count, limit);
        for (uint32_t key = 0; key < limit; key++)
            assert_int_equal(sparse_index_find(&index, key), expected[key]);
        sparse_index_clear(&index);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_is_found_at_its_position_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
