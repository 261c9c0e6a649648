/* What finishing asks of Slurm, through its commands. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/error.h"

/* The strings are "" where the job has none. */
struct slurm_job {
    const char *id;
    const char *array; /* the id of its array, or else its own */
    const char *account, *partition, *qos, *directory;
    unsigned node_count, cpu_count;
    bool running;
    char **fields;
};

/* NULL if Slurm does not know the job. */
struct slurm_job *slurm_job_find(const char *id);
/* The same from what squeue answered. */
struct slurm_job *slurm_job_in(const char *listing, const char *id);
void slurm_job_free(struct slurm_job *job);
typedef struct slurm_job SlurmJob;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmJob, slurm_job_free)

/* Whether Slurm has started this process, or an ancestor, on a compute node. */
bool slurm_is_in_task(void);
/* Whether this host has a Slurm that answers, and is none of its nodes. */
bool slurm_is_login_node(void);

/* Reduces by one worker on each node of a running job, on that many threads; 0 is all cores.
 * Returns as soon as the database is there, while Slurm is still taking the step down. Call
 * slurm_await_step before exiting, or that step is cancelled. */
bool slurm_reduce(const struct slurm_job *job, const char *directory, const GArray *inputs,
                  int threads, struct error *error);
/* The same by a single task, which needs no PMIx. */
bool slurm_reduce_in_task(const struct slurm_job *job, const char *directory, int threads,
                          struct error *error);
void slurm_await_step(void);

/* What the workers and their caller agree on. */
#define WORKER_PROGRAM "profile-hpc-worker"
#define INPUTS_FILE "inputs"
/* What worker 0 writes to stderr. */
#define WORKERS_STARTED "the workers have started\n"
#define WORKERS_DONE "the database is written\n"
