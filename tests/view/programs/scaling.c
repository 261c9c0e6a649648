/* scaling strong|weak REPLICATED: a program of ranks, started by mpirun, whose `solve` scales
 * perfectly. Each rank also spends REPLICATED seconds in `set_up`, and under weak scaling that for
 * every rank there is. Ranks do not wait for each other, so a busy machine does not change their
 * CPU time. */

#include <stdlib.h>
#include <string.h>

#include "burn.h"

APART void set_up(double seconds)
{
    BURN(seconds);
}

APART void solve(double seconds)
{
    BURN(seconds);
}

int main(int argc, char **argv)
{
    int ranks = atoi(getenv("OMPI_COMM_WORLD_SIZE")), weak = strcmp(argv[1], "weak") == 0;
    set_up(atof(argv[2]) * (weak ? ranks : 1));
    solve(weak ? 0.4 : 1.2 / ranks);
    return argc != 3;
}
