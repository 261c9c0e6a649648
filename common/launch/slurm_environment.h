/* The environment that Slurm's commands get from us. */
#pragma once

/* Returns this process's environment without what the current job, step or profile has put there,
 * and without the user's default options for srun, sbatch and squeue. What a command needs to find
 * and reach the controller stays, as does everything unrelated, such as LD_LIBRARY_PATH.
 *
 * Free the array with free(); the strings are borrowed. NULL if memory has run out. */
char **slurm_environment(void);
