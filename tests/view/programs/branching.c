/* Recurses 400 deep from either of two call sites, so that hardly two samples share a path. */
#include <stdlib.h>

#include "burn.h"

static volatile int sum;

APART static void branch(int levels)
{
    if (!levels) {
        for (int i = 0; i < 20000; i++)
            sum += i & 1;
        sum = 0;
    } else if (random() & 1) {
        branch(levels - 1);
        sum += 1;
    } else {
        sum += 3;
        branch(levels - 1);
        sum /= 2;
    }
}

int main(void)
{
    while (cpu_seconds() < 1)
        branch(400);
}
