/* many_threads THREADS SECONDS: starts that many threads in all ranks together. Each uses that much
 * CPU time in 1,024 call paths, taken in an order of its own. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define FUNCTION __attribute__((noinline, noipa)) static double

static double seconds;

#define LEAF(name, step)                                                                           \
    FUNCTION name(unsigned path)                                                                   \
    {                                                                                              \
        double sum = path;                                                                         \
        for (int i = 1; i < 4000; i++)                                                             \
            sum = sum * 0.5 + (step) / i;                                                          \
        return sum;                                                                                \
    }
#define BRANCH(name, next)                                                                         \
    FUNCTION name(unsigned path)                                                                   \
    {                                                                                              \
        static double (*const callees[])(unsigned) = {next##0, next##1, next##2, next##3};         \
        return callees[path % 4](path / 4) + 1;                                                    \
    }

/* clang-format off */
LEAF(kernel0, 1.0)
LEAF(kernel1, 2.0)
LEAF(kernel2, 3.0)
LEAF(kernel3, 4.0)
#define LEVEL(name, next) \
    BRANCH(name##0, next) BRANCH(name##1, next) BRANCH(name##2, next) BRANCH(name##3, next)
LEVEL(sweep, kernel)
LEVEL(smooth, sweep)
LEVEL(solve, smooth)
LEVEL(advance, solve)
BRANCH(step, advance)
/* clang-format on */

static void *work(void *seed)
{
    unsigned state = (unsigned)(size_t)seed;
    struct timespec used;
    do {
        for (int i = 0; i < 50; i++)
            step(rand_r(&state));
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while ((double)used.tv_sec + (double)used.tv_nsec / 1e9 < seconds);
    return NULL;
}

static long variable(const char *name, long otherwise)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long rank = variable("SLURM_PROCID", 0), ranks = variable("SLURM_NTASKS", 1);
    long all = strtol(argv[1], NULL, 10), first = all * rank / ranks;
    long count = all * (rank + 1) / ranks - first;
    seconds = strtod(argv[2], NULL);
    pthread_t threads[count];
    for (long t = 1; t < count; t++)
        if (pthread_create(&threads[t], NULL, work, (void *)(first + t)) != 0)
            return 1;
    work((void *)first);
    for (long t = 1; t < count; t++)
        pthread_join(threads[t], NULL);
    return 0;
}
