/* Loops whose trip counts are known, and that compilers enter and leave in different ways. Their
 * divisions make them slow enough to be sampled. */
enum { COUNT = 1000, REPEATS = 10 };
double values[2 * COUNT];

/* Goes round COUNT times. */
__attribute__((noinline)) double left_early(void)
{
    double sum = 0;
    for (int i = 0; i < 2 * COUNT; i++) {
        sum = (sum + values[i]) / 3;
        if (values[i] < 0)
            break;
    }
    return sum;
}

/* Is called with each length up to COUNT. */
__attribute__((noinline)) double varied(int length)
{
    double sum = 0;
    for (int i = 0; i < length; i++)
        sum = (sum + values[i]) / 3;
    return sum;
}

int main(void)
{
    volatile double sum = 0;
    values[COUNT - 1] = -1;
    for (int repeat = 0; repeat < REPEATS; repeat++)
        for (int length = 1; length <= COUNT; length++) {
            __asm__ volatile("" ::: "memory");
            sum += left_early() + varied(length);
        }
    return 0;
}
