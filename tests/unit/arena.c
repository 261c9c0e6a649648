/* What a reader makes of an arena that was scribbled on. tests/fuzz/arena.c searches for more. */
#include "tests/unit/scratch.h"

#include <sys/mman.h>

#include "common/format/arena.h"

static struct arena new_arena(void)
{
    struct arena arena;
    int file = memfd_create("arena", 0);
    assert_true(arena_create(&arena, file, 1 << 20, &(struct arena_plan){0}));
    close(file);
    return arena;
}

static uint32_t count_steps(struct arena *arena, const struct arena_list *list)
{
    uint32_t steps = 0;
    for (struct arena_walk walk = arena_walk(list);
         arena_next(arena, &walk, sizeof(struct arena_link));)
        steps++;
    return steps;
}

static void a_walk_in_a_circle_sees_every_record_and_soon_ends(void **state)
{
    (void)state;
    enum { MAX_RECORDS = 70 };
    struct arena arena = new_arena();
    struct arena_list list = {0};
    arena_offset records[MAX_RECORDS];
    for (uint32_t count = 1; count <= MAX_RECORDS; count++) {
        records[count - 1] = arena_allocate(&arena, sizeof(struct arena_link));
        arena_publish(&arena, &list, records[count - 1]);
        list.last_id = UINT32_MAX;
        struct arena_link *oldest = arena_at(&arena, records[0], sizeof *oldest);
        for (uint32_t again = 0; again < count; again++) {
            oldest->next = records[again];
            assert_in_range(count_steps(&arena, &list), count, 3 * count);
        }
        oldest->next = 0;
        assert_int_equal(count_steps(&arena, &list), count);
    }
}

static void an_absurd_number_is_dropped_with_a_note(void **state)
{
    (void)state;
    struct arena arena = new_arena();
    assert_int_equal(arena_plausible(&arena, (1ULL << 60) - 1), (1ULL << 60) - 1);
    assert_int_equal(count_steps(&arena, &arena.header->notes), 0);
    assert_int_equal(arena_plausible(&arena, 1ULL << 60), 0);
    assert_int_equal(arena_plausible(&arena, UINT64_MAX), 0);
    assert_int_equal(count_steps(&arena, &arena.header->notes), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_in_a_circle_sees_every_record_and_soon_ends),
        cmocka_unit_test(an_absurd_number_is_dropped_with_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
