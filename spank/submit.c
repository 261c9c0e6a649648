#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "spank/contract.h"
#include "spank/plugin.h"

static char *spec;             /* NULL without the option */
static char command[PATH_MAX]; /* "" if it does not work */
static bool is_allocated;      /* the allocation is not srun's own, and so outlasts the step */
static pid_t describer;        /* srun forks, and only the one that launched runs the epilog */
static uint32_t node_count;

static int run(const char *const *arguments)
{
    char **environment = child_environment(environ);
    int status = environment ? child_wait(child_start(arguments, environment, -1)) : -1;
    free(environment);
    return status;
}

bool submit_take_spec(const char *value)
{
    /* Slurm spells a missing value in three ways. */
    if (!value || strcmp(value, "(null)") == 0)
        value = "";
    if (spec && strcmp(spec, value) == 0)
        return true;
    free(spec);
    spec = strdup(value);
    const char *root = getenv(ROOT_VARIABLE);
    if (root && *root)
        snprintf(command, sizeof command, "%s/bin/profile-hpc", root);
    else
        snprintf(command, sizeof command, "%s", BINDIR "/profile-hpc");
    int status = run((const char *[]){command, "check-spec", spec, NULL});
    if (status != EXIT_SUCCESS && status != SPEC_REFUSED) {
        fprintf(stderr, "profile-hpc: cannot run %s; running without a profile\n", command);
        *command = 0;
    }
    return status != SPEC_REFUSED;
}

void submit_note_allocation(void)
{
    is_allocated = getenv("SLURM_JOB_ID");
}

/* A parallel debugger attaches to the task's own process, which a supervisor would take. */
static bool is_debugged(void)
{
    const int *flag = dlsym(RTLD_DEFAULT, "MPIR_being_debugged");
    if (flag && *flag)
        fputs("profile-hpc: a debugger controls this step; running without a profile\n", stderr);
    return flag && *flag;
}

static void set_number(const char *name, unsigned long long number)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", number);
    setenv(name, text, true);
}

void submit_describe_step(spank_t spank)
{
    uint32_t job, step;
    int argc;
    char **argv, directory[PATH_MAX];
    if (!spec || !*command || describer || is_debugged() || spank_get_item(spank, S_JOB_ID, &job) ||
        spank_get_item(spank, S_JOB_STEPID, &step) || step >= FIRST_SPECIAL_STEP ||
        spank_get_item(spank, S_JOB_NNODES, &node_count) ||
        spank_get_item(spank, S_JOB_ARGV, &argc, &argv) || argc < 1)
        return;
    unsigned long long token;
    if (getrandom(&token, sizeof token, GRND_NONBLOCK) != sizeof token)
        token = time(NULL);
    setenv(STEP_COMMAND, command, true);
    setenv(STEP_SPEC, spec, true);
    set_number(STEP_JOB, job);
    set_number(STEP_ID, step);
    set_number(STEP_TOKEN, token);
    setenv(STEP_PROGRAM, argv[0], true);
    setenv(STEP_DIRECTORY, getcwd(directory, sizeof directory) ? directory : "", true);
    describer = getpid();
}

void submit_end_step(void)
{
    if (describer != getpid())
        return;
    describer = 0;
    char nodes[16];
    snprintf(nodes, sizeof nodes, "%u", node_count);
    run((const char *[]){command, "epilog", nodes, is_allocated ? "1" : "0", NULL});
}
