/* The environment of the processes that we start for our own work. They inherit the job's, and some
 * of that is not meant for them. The plugin uses this too, so it needs libc only. */
#pragma once

enum helper_kind {
    /* profile-hpc, started by the plugin. It must not be profiled itself. */
    HELPER_COMMAND = 1,
    /* profile-hpc-tools, unless it is to run the user's program. It loses the OpenMP settings that
     * libgomp reads as it loads, except the number of threads. */
    HELPER_TOOLS = 2,
    /* srun, sbatch and their like. They lose what the current job, step or profile has set, and the
     * user's default options, but keep what they need to find and reach the controller. */
    HELPER_SLURM = 4,
};

/* Returns `from` without what this kind of helper must not get. Everything unrelated stays, such as
 * LD_LIBRARY_PATH. Free the array with free(); the strings are borrowed. NULL if out of memory. */
char **helper_environment(enum helper_kind kind, char **from);

/* Keeps libdw from asking servers for debug files. Each program that links libdw calls this at the
 * start of main, so that it holds however that program was started. */
void helper_environment_disable_debuginfod(void);
