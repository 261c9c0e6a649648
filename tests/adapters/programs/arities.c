/* Compiles only if the table of wrappers gives each function as many arguments as mpi.h does. */
#include <mpi.h>

#define ZEROS_0
#define ZEROS_1 0
#define ZEROS_2 0, 0
#define ZEROS_3 0, 0, 0
#define ZEROS_4 ZEROS_3, 0
#define ZEROS_5 ZEROS_4, 0
#define ZEROS_6 ZEROS_5, 0
#define ZEROS_7 ZEROS_6, 0
#define ZEROS_8 ZEROS_7, 0
#define ZEROS_9 ZEROS_8, 0
#define ZEROS_10 ZEROS_9, 0
#define ZEROS_11 ZEROS_10, 0
#define ZEROS_12 ZEROS_11, 0
#define ZEROS_13 ZEROS_12, 0

int main(void)
{
#define CALL(name, count, shape) MPI_##name(ZEROS_##count);
#include "collector/adapters/mpi/mpi_calls.h"
}
