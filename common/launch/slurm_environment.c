#include "common/launch/slurm_environment.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Prefixes of NAME=VALUE. These are exceptions to DROPPED. */
static const char *const KEPT[] = {
    "SLURM_CONF", "SLURM_JWT", "SLURM_SACK_", "SLURM_PMIX_", "SLURM_WORKING_CLUSTER=", NULL};
static const char *const DROPPED[] = {"SLURM_",
                                      "_SLURM_",
                                      "SLURMD_",
                                      "SRUN_",
                                      "SBATCH_",
                                      "SQUEUE_",
                                      "PMI",
                                      "OMP_",
                                      "GOMP_",
                                      "LD_PRELOAD=",
                                      "PROFILE_HPC_ARENA=",
                                      NULL};

static bool has_prefix_in(const char *variable, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(variable, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

char **slurm_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = calloc(count + 2, sizeof *environment), **end = environment;
    if (!environment)
        return NULL;
    for (char **variable = environ; *variable; variable++)
        if (has_prefix_in(*variable, KEPT) || !has_prefix_in(*variable, DROPPED))
            *end++ = *variable;
    /* Our workers share their cores with the job, so their idle threads must not spin. */
    *end = "OMP_WAIT_POLICY=passive";
    return environment;
}
