/* Tells which of a batch script's processes are worth profiling. The script is one task, but most
 * of what it starts is of no interest. */
#pragma once

#include "common/format/arena.h"

/* Whether a program is a shell, a launcher, a command of Slurm's, or a file or text utility. */
bool batch_script_is_utility(const char *program);

/* Whether the script has started srun, Open MPI's mpirun or profile-hpc. Each makes a result of its
 * own, or says why not. */
bool batch_script_has_delegated(struct arena *arena);

/* The path of the program with the most samples, of those that are not utilities and have run for
 * 0.1 s. NULL if there is none, and then the script needs no result. */
const char *batch_script_main_program(struct arena *arena);
