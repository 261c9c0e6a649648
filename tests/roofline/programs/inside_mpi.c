/* Spends half a second of CPU time in one loop of MPI's. Like a wait, it goes round less often the
 * slower it runs. */
#include <mpi.h>
#include <time.h>

enum { COUNT = 100000 };
static struct {
    double value;
    int place;
} offered[COUNT], best[COUNT];

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
        MPI_Reduce_local(offered, best, COUNT, MPI_DOUBLE_INT, MPI_MAXLOC);
    MPI_Finalize();
    return 0;
}
