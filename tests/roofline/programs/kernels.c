/* Kernels whose operations are known. Prints each one's name, operations and bytes.
 *
 *   kernels REPEATS [fork]     -DREAL=float makes them single */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef REAL
#define REAL double
#endif
#ifndef SIDE
#define SIDE 64
#endif
enum { COUNT = SIDE * SIDE + 3 };
REAL a[COUNT], b[COUNT], c[COUNT];

__attribute__((noinline)) void triad(int count, REAL scale)
{
    for (int i = 0; i < count; i++)
        a[i] = b[i] + scale * c[i];
}

__attribute__((noinline)) void stencil(int count, REAL weight)
{
    for (int i = 1; i < count - 1; i++)
        a[i] = weight * (b[i - 1] + b[i] + b[i + 1]);
}

__attribute__((noinline)) void product(int side)
{
    for (int i = 0; i < side; i++)
        for (int k = 0; k < side; k++)
            for (int j = 0; j < side; j++)
                c[i * side + j] += a[i * side + k] * b[k * side + j];
}

int main(int argc, char **argv)
{
    volatile int count = COUNT, side = SIDE;
    int repeats = atoi(argv[1]);
#pragma omp parallel for
    for (int repeat = 0; repeat < repeats; repeat++) {
        for (int again = 0; again < SIDE; again++) {
            triad(count, (REAL)argc);
            stencil(count, (REAL)argc);
        }
        product(side);
    }
    if (argc > 2 && fork() == 0)
        exit(0);
    wait(NULL);
    double rounds = (double)repeats * SIDE;
    printf("triad %.0f %.0f\n", rounds * 2 * COUNT, rounds * 3 * COUNT * sizeof(REAL));
    printf("stencil %.0f\n", rounds * 3 * (COUNT - 2));
    printf("product %.0f\n", rounds * 2 * SIDE * SIDE);
    return 0;
}
