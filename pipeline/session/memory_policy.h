/* How much of a job's memory the measurements may take. */
#pragma once

#include <stdint.h>

#include "common/settings/settings.h"

/* The bytes that the job may use on this node, or 0 if that is not known. */
uint64_t memory_policy_job_limit(void);

/* Lowers the default local-size to a sixteenth of that limit, because files in /dev/shm count
 * against it. A size that the site or the user has set is left alone. */
void memory_policy_apply(struct settings *settings);
