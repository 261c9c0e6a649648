/* `scale` has two loops for the same work. Under Valgrind it takes only the first. */
#include <stdlib.h>
#include <string.h>

enum { COUNT = 2000, REPEATS = 20000 };
double values[COUNT];

__attribute__((noinline)) void scale(int backwards, double factor)
{
    if (!backwards)
        for (int i = 1; i < COUNT; i++)
            values[i] += factor * values[i - 1];
    else
        for (int i = COUNT - 1; i > 0; i--)
            values[i - 1] += factor * values[i];
}

/* Its first loop stays in the integer registers. */
__attribute__((noinline)) void shuffle_and_scale(unsigned seed)
{
    for (int i = 0; i < COUNT; i++)
        seed = seed * seed + 12345;
    for (int i = 1; i < COUNT; i++)
        values[i] += seed * values[i - 1];
}

int main(int argc, char **argv)
{
    (void)argv;
    int is_counted = strstr(getenv("LD_PRELOAD"), "vgpreload") != NULL;
    for (int repeat = 0; repeat < REPEATS; repeat++)
        scale(!is_counted && repeat % 2, argc);
    for (int repeat = 0; repeat < REPEATS / 2; repeat++)
        shuffle_and_scale(repeat);
    return 0;
}
