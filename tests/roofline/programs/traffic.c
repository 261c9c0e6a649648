/* Loops whose data lie in a known place.
 *
 *   traffic CACHE_BYTES */
#include <stdlib.h>

enum { LINE = 64 / sizeof(double), STEPS = 1 << 23 };

/* Divisions that wait for each other take long enough to be sampled, in few instructions. */
#define SWEEP(name)                                                                                \
    __attribute__((noipa)) void name(double *values, size_t bytes)                                 \
    {                                                                                              \
        double last = 1;                                                                           \
        for (size_t step = 0, at = 0; step < STEPS + 4 * bytes / 64; step++) {                     \
            values[at] = last = (values[at] + 3) / (last + 1);                                     \
            at = at + LINE < bytes / sizeof(double) ? at + LINE : 0;                               \
        }                                                                                          \
    }
SWEEP(in_first_cache)
SWEEP(in_later_cache)
SWEEP(in_memory)

int main(int argc, char **argv)
{
    size_t bytes = 2 * strtoull(argv[argc - 1], NULL, 10) + (2 << 20);
    double *values = calloc(bytes, 1);
    in_first_cache(values, 8 << 10);
    in_later_cache(values, 256 << 10);
    in_memory(values, bytes);
    free(values);
    return 0;
}
