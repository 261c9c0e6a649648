/* Rank 1 polls MPI for a second of CPU time, and so less often the slower it runs. */
#include <mpi.h>
#include <time.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (clock_t end = clock() + CLOCKS_PER_SEC; rank == 1 && clock() < end;) {
        int has_come;
        for (int i = 0; i < 1000; i++)
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
