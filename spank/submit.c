#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "common/launch/contract.h"
#include "common/launch/helper_environment.h"
#include "spank/plugin.h"

static char *spec;             /* NULL without the option */
static char command[PATH_MAX]; /* "" if it does not work */
static bool is_allocated;      /* the allocation is not srun's own, and so outlasts the step */
static pid_t launcher;         /* srun forks, and only the one that launched runs the epilog */
static uint32_t node_count;
static char program[PATH_MAX];

/* Returns the exit status, and in `answer` the output. */
static int ask(const char *const *arguments, char **answer)
{
    static char output[4 * PATH_MAX];
    char **environment = helper_environment(HELPER_COMMAND, environ);
    *answer = memset(output, 0, sizeof output);
    int status = environment ? child_ask(arguments, environment, output, sizeof output) : -1;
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
    char *unused, *step = spank_context() == S_CTX_LOCAL ? "step" : NULL;
    int status = ask((const char *[]){command, "check-spec", spec, step, NULL}, &unused);
    if (status != EXIT_SUCCESS && status != SPEC_REFUSED) {
        if (status != SPEC_SKIP_PROFILING)
            fprintf(stderr, "profile-hpc: cannot run %s; running without a profile\n", command);
        *command = 0;
    }
    return status != SPEC_REFUSED;
}

/* A parallel debugger attaches to the task's pid, which would be the supervisor and not the
 * program. */
static bool is_debugged(void)
{
    const int *flag = dlsym(RTLD_DEFAULT, "MPIR_being_debugged");
    if (flag && *flag)
        fputs("profile-hpc: a debugger controls this step; running without a profile\n", stderr);
    return flag && *flag;
}

/* Whether the step is heterogeneous: srun splits its arguments at each lone colon. */
static bool has_parts(void)
{
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    char *argument = NULL;
    size_t size;
    bool found = false;
    while (arguments && !found && getdelim(&argument, &size, 0, arguments) > 0)
        found = strcmp(argument, ":") == 0;
    if (arguments)
        fclose(arguments);
    free(argument);
    return found;
}

static void prepare_allocation(void)
{
    char *rest;
    if (ask((const char *[]){command, "allocate", NULL}, &rest) == EXIT_SUCCESS)
        for (char *name, *value; child_next_variable(&rest, &name, &value);)
            setenv(name, value, true);
}

/* Sets the STEP_* variables. In any callback later than init_post_opt, only one part of a
 * heterogeneous step would get them. */
void submit_describe_step(void)
{
    for (const char *const *name = (const char *[]){STEP_VARIABLES, NULL}; *name; name++)
        unsetenv(*name);
    if (!spec || !*command || is_debugged())
        return;
    char directory[PATH_MAX], token[24], errors[PATH_MAX] = "";
    unsigned long long random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = (unsigned long long)time(NULL) << 32 | getpid();
    snprintf(token, sizeof token, "%016llx", random);
    setenv(STEP_COMMAND, command, true);
    setenv(STEP_SPEC, spec, true);
    setenv(STEP_DIRECTORY, getcwd(directory, sizeof directory) ? directory : "", true);
    if (spank_context() == S_CTX_LOCAL)
        setenv(STEP_TOKEN, token, true);
    if (spank_context() == S_CTX_LOCAL && readlink("/proc/self/fd/2", errors, PATH_MAX - 1) > 0)
        setenv(STEP_STDERR, errors, true);
    if (has_parts())
        setenv(STEP_HAS_PARTS, "1", true);
    is_allocated = getenv("SLURM_JOB_ID");
    if (strcmp(program_invocation_short_name, "salloc") == 0)
        prepare_allocation();
}

/* Saves what the epilog needs, because spank_get_item does not give it in slurm_spank_exit. */
void submit_start_step(spank_t spank)
{
    int argc;
    char **argv;
    if (!getenv(STEP_TOKEN) || spank_get_item(spank, S_JOB_NNODES, &node_count) ||
        spank_get_item(spank, S_JOB_ARGV, &argc, &argv) || argc < 1)
        return;
    snprintf(program, sizeof program, "%s", argv[0]);
    launcher = getpid();
}

void submit_end_step(void)
{
    if (launcher != getpid())
        return;
    launcher = 0;
    char nodes[16];
    snprintf(nodes, sizeof nodes, "%u", node_count);
    const char *arguments[] = {command, "epilog", nodes, is_allocated ? "1" : "0", program, NULL};
    char **environment = helper_environment(HELPER_COMMAND, environ);
    int status = environment ? child_run(arguments, environment) : -1;
    if (status < 0 || status == 127)
        fprintf(stderr, "profile-hpc: %s did not finish the result; run `profile-hpc finish`\n",
                command);
    free(environment);
}
