#include "common/launch/helper_environment.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/launch/contract.h"

enum { KEPT = 0, USES_OPENMP = HELPER_TOOLS | HELPER_SLURM };

/* The first row whose prefix matches NAME=VALUE decides. A variable that matches none is kept. */
static const struct {
    const char *prefix;
    unsigned dropped_for; /* bits of enum helper_kind */
} RULES[] = {
    {"LD_PRELOAD=", HELPER_COMMAND | HELPER_SLURM},
    {ARENA_VARIABLE "=", HELPER_COMMAND | HELPER_SLURM},

    {"SLURM_CONF", KEPT},
    {"SLURM_JWT", KEPT},
    {"SLURM_SACK_", KEPT},
    {"SLURM_PMIX_", KEPT},
    {"SLURM_WORKING_CLUSTER=", KEPT},
    {"SLURM_", HELPER_SLURM},
    {"_SLURM_", HELPER_SLURM},
    {"SLURMD_", HELPER_SLURM},
    {"SRUN_", HELPER_SLURM},
    {"SBATCH_", HELPER_SLURM},
    {"SQUEUE_", HELPER_SLURM},
    {"PMI", HELPER_SLURM},

    {"OMP_NUM_THREADS=", HELPER_SLURM},
    {"OMP_THREAD_LIMIT=", HELPER_SLURM},
    {"OMP_", USES_OPENMP},
    {"GOMP_", USES_OPENMP},
};

static bool is_dropped(enum helper_kind kind, const char *variable)
{
    for (size_t i = 0; i < sizeof RULES / sizeof *RULES; i++)
        if (strncmp(variable, RULES[i].prefix, strlen(RULES[i].prefix)) == 0)
            return RULES[i].dropped_for & kind;
    return false;
}

char **helper_environment(enum helper_kind kind, char **from)
{
    size_t count = 0;
    while (from[count])
        count++;
    char **environment = calloc(count + 2, sizeof *environment), **end = environment;
    if (!environment)
        return NULL;
    for (; *from; from++)
        if (!is_dropped(kind, *from))
            *end++ = *from;
    /* Our tools share their cores with the job, so their idle threads must not spin. */
    if ((unsigned)kind & USES_OPENMP)
        *end = "OMP_WAIT_POLICY=passive";
    return environment;
}

void helper_environment_disable_debuginfod(void)
{
    unsetenv("DEBUGINFOD_URLS");
}
