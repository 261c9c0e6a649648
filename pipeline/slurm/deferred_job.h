/* The one dependent job that finishes all results of a job, or of a whole array.
 *
 * The results wait as links in a hidden folder in the job's working directory. Whoever makes the
 * folder submits the job, which starts after the last task of the array has ended. */
#pragma once

#include "common/util/error.h"
#include "pipeline/slurm/slurm.h"

#define DEFERRED_JOB_NAME "profile-hpc-finish-" /* and the id of the job or array */

bool deferred_job_enqueue(const struct slurm_job *job, const char *directory, unsigned node_count,
                          struct error *error);

/* Visits each result in a queue, and then removes it from there, so that a job that is requeued
 * goes on where it was. Removes the empty queue, so that a later result starts another. */
typedef void deferred_job_visitor(const char *directory, void *data);
bool deferred_job_drain(const char *queue, deferred_job_visitor *visit, void *data,
                        struct error *error);
