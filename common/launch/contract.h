/* What the plugin and the command agree on. One plugin serves every installed version, so nothing
 * here may change its meaning.
 *
 * check-spec SPEC [step]
 *     At submission. Exits with SPEC_REFUSED for a bad one. From srun, which adds `step`, it exits
 *     with SPEC_SKIP_PROFILING if the step is to run without a profile. It has then said why.
 *
 * allocate
 *     From salloc. Prints each NAME=VALUE to set for its command, followed by a NUL.
 *
 * prepare TASKS PROGRAM...
 *     Before each of a node's TASKS. Prints nothing for no profile; else the VALUE of
 *     ARENA_VARIABLE, the libraries to preload, and any further NAME=VALUE to set, each followed
 *     by a NUL.
 *
 * supervise PID VALUE
 *     In place of the task, as the parent of the program, with all signals blocked.
 *
 * epilog NODES ALLOCATED PROGRAM
 *     From srun, when the step has ended. ALLOCATED is 1 if its allocation goes on. It may
 *     take any time, and keeps its own deadlines. */
#pragma once

enum { SPEC_REFUSED = 2, SPEC_SKIP_PROFILING = 3 };
#define FIRST_SPECIAL_STEP 0xfffffff0 /* the batch, extern and interactive steps */
#define BATCH_STEP 0xfffffffb

/* The prefix of the version to use. Its module sets this. */
#define ROOT_VARIABLE "PROFILE_HPC_ROOT"
/* Tells the collector where to measure: "TASK:PATH", the task's offset in decimal and the file. */
#define ARENA_VARIABLE "PROFILE_HPC_ARENA"

/* Tells the ranks of an mpirun in a job what to measure. mpirun passes on OMPI_*. */
#define RANK_SPEC_VARIABLE "OMPI_PROFILE_HPC_SPEC"

/* srun and sbatch describe the step in these, so that all nodes, all parts of a heterogeneous step
 * and the epilog see it alike. Their prefix carries them through --export=NONE. */
#define STEP_COMMAND "SLURM_PROFILE_HPC_COMMAND" /* the profile-hpc to run */
#define STEP_SPEC "SLURM_PROFILE_HPC_SPEC"
#define STEP_TOKEN "SLURM_PROFILE_HPC_TOKEN" /* random, since a requeued job reuses its ids */
#define STEP_DIRECTORY "SLURM_PROFILE_HPC_DIRECTORY" /* of submission */
#define STEP_HAS_PARTS "SLURM_PROFILE_HPC_PARTS"     /* set if there are several programs */
#define STEP_STDERR "SLURM_PROFILE_HPC_STDERR"       /* the name of what srun has for stderr */
#define STEP_IS_SCRIPT "SLURM_PROFILE_HPC_SCRIPT"    /* set on the node, for the batch step */
#define STEP_MEMORY "SLURM_PROFILE_HPC_MEMORY"       /* set on the node: its megabytes, or 0 */
#define STEP_VARIABLES                                                                             \
    STEP_COMMAND, STEP_SPEC, STEP_TOKEN, STEP_DIRECTORY, STEP_HAS_PARTS, STEP_STDERR,              \
        STEP_IS_SCRIPT, STEP_MEMORY
