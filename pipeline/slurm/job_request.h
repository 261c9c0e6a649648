/* What the finishing job asks Slurm for. A request that breaks a limit of its QOS, association or
 * partition is usually accepted and then pends for ever, and `sbatch --test-only` does not notice.
 * So the request is derived from the profiled job, which was allowed to run, and from the limits
 * that scontrol and sacctmgr show. */
#pragma once

#include "common/util/error.h"
#include "pipeline/slurm/slurm.h"

enum { JOB_REQUEST_MAX_NODES = 16 }; /* a number that is soon granted, and costs little */

/* Slurm's answers about the profiled job. Each is NULL if Slurm gave none. */
struct job_facts {
    const char *resources;   /* squeue's, in the format of job_request.c */
    const char *partition;   /* `scontrol show partition` */
    const char *limits;      /* sacctmgr's, a line for each QOS and association */
    const char *reservation; /* `scontrol show reservation` */
};

/* Appends options for sbatch, which `argv` then owns. Asks for up to `node_count` nodes, or more
 * if the limits demand it. Fails if they demand more than JOB_REQUEST_MAX_NODES. */
bool job_request_add(GPtrArray *argv, const struct slurm_job *job, unsigned node_count,
                     struct error *error);
/* The same, from what Slurm has answered. */
bool job_request_derive(GPtrArray *argv, const struct slurm_job *job, unsigned node_count,
                        const struct job_facts *facts, struct error *error);
