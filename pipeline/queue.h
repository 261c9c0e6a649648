/* The one dependent job that finishes all results of a job, or of a whole array.
 *
 * The results wait as links in a hidden folder in the job's working directory. Whoever makes the
 * folder submits the job, which starts after the last task of the array has ended. */
#pragma once

#include "pipeline/slurm.h"

#define QUEUE_JOB_NAME "profile-hpc-finish-" /* and the id of the job or array */

bool queue_result(const struct slurm_job *job, const char *directory, unsigned node_count,
                  GError **error);

/* The directories of the results in a queue. Removes it, so that a later result starts another. */
GPtrArray *queue_take(const char *queue, GError **error);
