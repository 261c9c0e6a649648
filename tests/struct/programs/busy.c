/* Spends its time in one vector loop, and then runs the command that it is given. */
#include <stdlib.h>
#include <time.h>

enum { COUNT = 1023 };
double a[COUNT], b[COUNT];

static inline void scale(double factor, int count)
{
    for (int i = 0; i < count; i++) /* @hot */
        a[i] += factor * b[i];
}

int main(int argc, char **argv)
{
    while (clock() < CLOCKS_PER_SEC / 3)
        for (int round = 0; round < 10000; round++)
            scale(round, COUNT + 2 - argc);
    return system(argv[1]);
}
