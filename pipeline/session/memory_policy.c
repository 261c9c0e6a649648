#include "pipeline/session/memory_policy.h"

#include <sys/param.h>

#include "common/launch/contract.h"
#include "common/settings/settings_table.h"
#include "pipeline/session/variable.h"

enum { MEGABYTE = 1 << 20 };

uint64_t memory_policy_job_limit(void)
{
    uint64_t megabytes = variable_number(STEP_MEMORY);
    if (!megabytes)
        megabytes = variable_number("SLURM_MEM_PER_NODE");
    if (!megabytes)
        megabytes =
            (uint64_t)variable_number("SLURM_MEM_PER_CPU") * variable_number("SLURM_CPUS_ON_NODE");
    return megabytes * MEGABYTE;
}

void memory_policy_apply(struct settings *settings)
{
    enum { SHARES = 16 };
    uint64_t megabytes = memory_policy_job_limit() / MEGABYTE;
    uint64_t share = MAX(megabytes / SHARES, 1) * MEGABYTE;
    size_t setting = setting_find("local-size") - setting_table;
    if (megabytes && settings->origins[setting].layer == LAYER_DEFAULT)
        settings->local_size = MIN(settings->local_size, share);
}
