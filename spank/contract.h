/* What the plugin and the command agree on. One plugin serves every installed version, so nothing
 * here may change its meaning.
 *
 * check-spec SPEC
 *     At submission. Exits with SPEC_REFUSED for a bad one.
 * prepare TASKS PROGRAM...
 *     Before each of a node's TASKS. Prints nothing for no profile; else the VALUE of
 * TASK_VARIABLE, the libraries to preload, and any further NAME=VALUE to set, each followed by a
 * NUL. supervise PID VALUE In place of the task, as the parent of the program, with all signals
 * blocked. epilog NODES ALLOCATED From srun, when the step has ended. ALLOCATED is 1 if its
 * allocation goes on. */
#pragma once

enum { SPEC_REFUSED = 2 };
#define FIRST_SPECIAL_STEP 0xfffffff0 /* the batch, extern and interactive steps */

/* The prefix of the version to use. Its module sets this. */
#define ROOT_VARIABLE "PROFILE_HPC_ROOT"
#define TASK_VARIABLE "PROFILE_HPC_ARENA"

/* srun describes the step in these, so that all nodes, all parts of a heterogeneous step and the
 * epilog see it alike. Their prefix carries them through --export=NONE. */
#define STEP_COMMAND "SLURM_PROFILE_HPC_COMMAND" /* the profile-hpc to run */
#define STEP_SPEC "SLURM_PROFILE_HPC_SPEC"
#define STEP_JOB "SLURM_PROFILE_HPC_JOB"             /* the job's id */
#define STEP_ID "SLURM_PROFILE_HPC_STEP"             /* the step's */
#define STEP_TOKEN "SLURM_PROFILE_HPC_TOKEN"         /* random: ids come again after a requeue */
#define STEP_PROGRAM "SLURM_PROFILE_HPC_PROGRAM"     /* to name the result after */
#define STEP_DIRECTORY "SLURM_PROFILE_HPC_DIRECTORY" /* srun's own */
