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

/* False if the SPEC is bad, which has then been said. */
bool submit_take_spec(const char *spec);
void submit_describe_step(void);
void submit_start_step(spank_t spank);
void submit_end_step(void);

/* Returns in the process that goes on to become the program. */
void task_start(spank_t spank);

/* A copy for our own processes, without LD_PRELOAD and the arena. Free the list only. */
char **child_environment(char **environment);
/* Starts arguments[0] with no input, and with its output on `output`, or nowhere if that is -1. A
 * child that cannot be started exits with 127. */
pid_t child_start(const char *const *arguments, char **environment, int output);
/* Its exit status, or -1. */
int child_wait(pid_t child);
/* Runs a child and reads its output into `answer`, which must be all zeros. False if it fails, or
 * is silent for 30 s. */
bool child_ask(const char *const *arguments, char **environment, char *answer, size_t size);
/* Takes the next NAME=VALUE from an answer. False at the end. */
bool child_next_variable(char **answer, char **name, char **value);
