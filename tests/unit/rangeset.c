#include "common/util/rangeset.h"
#include "tests/unit/scratch.h"

static void lists_are_read_and_normalized(void **state)
{
    (void)state;
    static const struct {
        const char *text, *normal;
        uint64_t count;
    } cases[] = {
        {"", "", 0},
        {"0-3,8", "0-3,8", 5},
        {"8, 2 - 3,0-1\n", "0-3,8", 5},
        {"5,5,4-6", "4-6", 3},
        {"4294967295,0-4294967294", "0-4294967295", UINT64_C(1) << 32},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO_RANGESET set = {0};
        assert_true(rangeset_parse(&set, cases[i].text));
        g_autofree char *normal = rangeset_format(&set);
        assert_string_equal(normal, cases[i].normal);
        assert_int_equal(rangeset_count(&set), cases[i].count);
    }
}

static void bad_lists_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        " ",   ",",     "1,",  ",1", "1,,2", "-1", "1-",         "3-2",
        "1 2", "1-2-3", "0x1", "+1", "a",    "1a", "4294967296", "18446744073709551617"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO_RANGESET set = {0};
        if (rangeset_parse(&set, cases[i]))
            fail_msg("'%s' was accepted", cases[i]);
    }
}

enum { SPAN = 64 };

/* Bit N of `bits` stands for the number base + N. */
static void assert_set_is(const struct rangeset *set, uint32_t base, uint64_t bits)
{
    for (unsigned n = 0; n < SPAN; n++)
        assert_int_equal(rangeset_has(set, base + n), bits >> n & 1);
    assert_int_equal(rangeset_count(set), __builtin_popcountll(bits));
    assert_int_equal(set->ranges.size / sizeof(struct rangeset_range),
                     __builtin_popcountll(bits & ~(bits << 1)));
}

static void random_sets_agree_with_a_bitmap_and_survive_printing(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        uint32_t base = round % 2 ? 0 : UINT32_MAX - SPAN + 1;
        uint64_t bits = 0;
        AUTO_RANGESET set = {0};
        for (int left = g_rand_int_range(random, 0, 24); left > 0; left--) {
            int first = g_rand_int_range(random, 0, SPAN);
            int last = g_rand_int_range(random, first, MIN(first + 1 + round % 16, SPAN));
            rangeset_add(&set, base + first, base + last);
            for (int n = first; n <= last; n++)
                bits |= UINT64_C(1) << n;
            assert_set_is(&set, base, bits);
        }
        g_autofree char *text = rangeset_format(&set);
        AUTO_RANGESET parsed = {0};
        assert_true(rangeset_parse(&parsed, text));
        assert_set_is(&parsed, base, bits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_read_and_normalized),
        cmocka_unit_test(bad_lists_are_refused),
        cmocka_unit_test(random_sets_agree_with_a_bitmap_and_survive_printing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
