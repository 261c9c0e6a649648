/* Heat spreading through a plate, with MPI and OpenMP. It has a fault for the profile to show:
 * the ranks get equal strips, but only those near the flame have chemistry to compute.
 *
 *   mpicc -O2 -g -fopenmp -o heat heat.c -lm
 *   srun -N4 --profile-hpc ./heat [STEPS]
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 500, COLUMNS = 1000, DEFAULT_STEPS = 300 };

/* A strip of the plate, between two rows that mirror its neighbours'. */
typedef double strip[ROWS + 2][COLUMNS];

static void exchange_borders(strip heat, int rank, int ranks)
{
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(heat[1], COLUMNS, MPI_DOUBLE, above, 0, heat[ROWS + 1], COLUMNS, MPI_DOUBLE, below,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(heat[ROWS], COLUMNS, MPI_DOUBLE, below, 0, heat[0], COLUMNS, MPI_DOUBLE, above, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double diffuse(strip next, strip heat)
{
    double change = 0;
#pragma omp parallel for reduction(+ : change)
    for (int i = 1; i <= ROWS; i++)
        for (int j = 1; j < COLUMNS - 1; j++) {
            next[i][j] = (heat[i - 1][j] + heat[i + 1][j] + heat[i][j - 1] + heat[i][j + 1]) / 4;
            change += fabs(next[i][j] - heat[i][j]);
        }
    return change;
}

static void burn(strip heat, int rows)
{
#pragma omp parallel for
    for (int i = 1; i <= rows; i++)
        for (int j = 1; j < COLUMNS - 1; j++)
            heat[i][j] += exp(-1 / (1 + heat[i][j]));
}

int main(int argc, char **argv)
{
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    static strip strips[2];
    int steps = argc > 1 ? atoi(argv[1]) : DEFAULT_STEPS;
    double change = 0;
    for (int step = 0; step < steps; step++) {
        exchange_borders(strips[step % 2], rank, ranks);
        change = diffuse(strips[1 - step % 2], strips[step % 2]);
        burn(strips[1 - step % 2], rank < 2 ? ROWS >> rank : 0);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%d steps on %d ranks; the last changed the plate by %.1f\n", steps, ranks, change);
    MPI_Finalize();
}
