/* Both ranks work for 0.2 s. Then rank 0 sleeps for as long as rank 1 polls, which is 1 s.
 * With an argument rank 0 works more and polls too, but leaves its core to whoever wants it. */
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include "burn.h"

int main(int argc, char **argv)
{
    int rank, arrived = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    BURN(rank == 0 && argc > 1 ? 0.5 : 0.2);
    if (rank == 1) {
        for (double end = cpu_seconds() + 1; cpu_seconds() < end;)
            for (int i = 0; i < 100; i++)
                MPI_Iprobe(0, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else {
        while (!arrived && (argc > 1 ? sched_yield() : usleep(50000)) == 0)
            MPI_Iprobe(1, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}
