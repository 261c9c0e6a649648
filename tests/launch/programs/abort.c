/* Every rank works for a while, and then the last calls MPI_Abort while the others wait. */
#include <mpi.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) void first(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    first();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1)
        MPI_Abort(MPI_COMM_WORLD, 4);
    return pause();
}
