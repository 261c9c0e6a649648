/* Which launcher started this task, and as part of which run, as the environment tells it. All that
 * we know of launchers is in one table, in launcher.c. */
#pragma once

#include "common/settings/settings.h"
#include "pipeline/session/run.h"

/* One task's view of its run. */
struct launch {
    struct run run;
    uint32_t rank, local_rank;
};

/* Fills in all of `launch`. The result is named after `program`, unless the settings name it. */
void launch_describe(struct launch *launch, const struct settings *settings, const char *program);

/* How many ranks the launcher of this process has started; 1 if there is no launcher. */
uint32_t launcher_rank_count(void);

/* If `program` is a command that starts ranks, the name of its launcher ("slurm" for srun); else
 * NULL. Only the last part of the path counts. */
const char *launcher_of_command(const char *program);
