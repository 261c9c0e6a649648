/* planted EXTRA POLLING: every rank works for 0.6 s and polls MPI for POLLING seconds, and rank 2
 * works for EXTRA seconds more. Waiting uses no CPU time, so a busy machine changes none of that.
 */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

APART static void common_work(void)
{
    BURN(0.6);
}

APART static void extra_work(double seconds)
{
    BURN(seconds);
}

APART static void poll_for(double seconds)
{
    int arrived;
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int i = 0; i < 100; i++)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
}

APART static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(20000))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    common_work();
    extra_work(rank == 2 ? atof(argv[1]) : 0);
    poll_for(atof(argv[2]));
    meet();
    MPI_Finalize();
}
