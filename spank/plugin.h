/* The Slurm plugin. It adds --profile-hpc, and starts profile-hpc at the points that contract.h
 * lists, always as the job's user. As root it registers the option's name, and does nothing else.
 *
 *   plugin.c  the option, and which callback does what in which context
 *   submit.c  in srun, sbatch and salloc
 *   task.c    in each task, after Slurm has given up all privileges
 *   child.c   how both start profile-hpc */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* False if the SPEC is bad. `check-spec` has then printed why. */
bool submit_take_spec(const char *spec);
void submit_describe_step(void);
void submit_start_step(spank_t spank);
void submit_end_step(void);

/* Returns in the process that goes on to become the program. */
void task_start(spank_t spank);

/* Runs arguments[0] and reads its output into `answer`, which must be all zeros. Returns its exit
 * status: 127 if it cannot be started, and -1 if it is killed, or is silent for 30 s. */
int child_ask(const char *const *arguments, char **environment, char *answer, size_t size);
/* The same without output, for a child that may take any time once it has started. */
int child_run(const char *const *arguments, char **environment);
/* Takes the next NAME=VALUE from an answer. False at the end. */
bool child_next_variable(char **answer, char **name, char **value);
