#include "pipeline/supervisor/launcher.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "common/clock.h"
#include "common/layout.h"
#include "common/settings_table.h"
#include "pipeline/supervisor/system.h"
#include "spank/contract.h"

enum { MOST_KEY_PARTS = 4, LONGEST_NAME = 64 };

/* The names of environment variables. The launcher is present if `sign` is set. */
struct launcher {
    const char *name, *sign;
    const char *rank, *rank_count, *local_rank, *local_count;
    const char *job, *step;
    const char *key[MOST_KEY_PARTS];
    void (*refine)(struct launch *launch);
};

static const char *text_of(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value ? value : "";
}

/* 0 for what no launcher means, such as -1, which would leave no room for a count above it. */
static uint32_t number_of(const char *variable)
{
    uint64_t number = strtoul(text_of(variable), NULL, 10);
    return number < UINT32_MAX - 1 ? number : 0;
}

static void add_to_key(struct run *run, const char *part)
{
    size_t length = strlen(run->key);
    snprintf(run->key + length, sizeof run->key - length, " %.100s", *part ? part : "-");
}

/* Reads this node's entry in a list such as "2(x3),1". */
static void refine_slurm(struct launch *launch)
{
    uint64_t node = number_of("SLURM_NODEID");
    for (const char *list = text_of("SLURM_STEP_TASKS_PER_NODE"); *list; list += !!*list) {
        char *end;
        uint64_t tasks = strtoul(list, &end, 10);
        uint64_t nodes = strncmp(end, "(x", 2) == 0 ? strtoul(end + 2, NULL, 10) : 1;
        if (node < nodes) {
            launch->run.local_count = (uint32_t)tasks ?: launch->run.local_count;
            return;
        }
        node -= nodes;
        list = strchrnul(list, ',');
    }
}

/* Hydra puts no id in the environment, but each node's proxy has mpiexec's address for an argument,
 * and the proxy is at the other end of PMI_FD. */
static void refine_hydra(struct launch *launch)
{
    static const char OPTION[] = "--control-port";
    struct ucred proxy = {.pid = getppid()};
    socklen_t size = sizeof proxy;
    if (getenv("PMI_FD"))
        getsockopt((int)number_of("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &proxy, &size);
    char path[64], arguments[4096] = "";
    read_text(PRINT_TO(path, "/proc/%d/cmdline", proxy.pid), arguments, sizeof arguments);
    const char *option = memmem(arguments, sizeof arguments - 1, OPTION, sizeof OPTION);
    const char *address = option ? option + sizeof OPTION : "";
    add_to_key(&launch->run, address);
    if (strchr(address, ':'))
        PRINT_TO(launch->run.job, "%s", strrchr(address, ':') + 1);
}

static void refine_script(struct launch *launch)
{
    launch->run.is_script = true;
    PRINT_TO(launch->run.step, "batch");
}

static void refine_plugin(struct launch *launch)
{
    launch->run.has_epilog = true;
}

/* A launcher comes before those that it may run under, whose variables it inherits. */
static const struct launcher launchers[] = {
    {"slurm", STEP_IS_SCRIPT, .job = "SLURM_JOB_ID", .key = {"SLURM_JOB_ID"},
     .refine = refine_script},
    {"slurm", STEP_TOKEN, "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", .job = "SLURM_JOB_ID",
     .step = "SLURM_STEP_ID", .key = {STEP_TOKEN}, .refine = refine_plugin},
    {"jsrun", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE",
     "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_LOCAL_SIZE", .job = "LSB_JOBID",
     .key = {"LSB_JOBID", "PMIX_NAMESPACE"}},
    {"mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", .job = "PMIX_NAMESPACE",
     .key = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"mpiexec", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS",
     .refine = refine_hydra},
    {"flux", "FLUX_JOB_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID",
     .job = "FLUX_JOB_ID", .key = {"FLUX_JOB_ID"}},
    {"slurm", "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID",
     .job = "SLURM_JOB_ID", .step = "SLURM_STEP_ID",
     .key = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
     .refine = refine_slurm},
};

/* The shell of `srun --pty` or salloc is a task, but what is typed into it runs by itself. */
static bool is_interactive(const struct launcher *launcher)
{
    return launcher->refine == refine_slurm &&
           (getenv("SLURM_PTY_PORT") || number_of(launcher->step) >= FIRST_SPECIAL_STEP);
}

static const struct launcher *find_launcher(void)
{
    static const struct launcher none = {.name = "", .job = "SLURM_JOB_ID"};
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (getenv(launchers[i].sign))
            return is_interactive(&launchers[i]) ? &none : &launchers[i];
    return &none;
}

/* Makes text part of a file name that needs no quotes in a shell. */
static void make_plain(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++)
        if (!isalnum(*at) && !strchr("+-._@", *at))
            *at = '_';
}

static void describe_ranks(struct launch *launch, const struct launcher *launcher)
{
    struct run *run = &launch->run;
    launch->rank = number_of(launcher->rank);
    launch->local_rank = launcher->local_rank ? number_of(launcher->local_rank) : 0;
    run->rank_count = number_of(launcher->rank_count);
    if (run->rank_count <= launch->rank)
        run->rank_count = launch->rank + 1;
    run->local_count = number_of(launcher->local_count);
    if (!run->local_count)
        run->local_count = run->rank_count;
}

static void describe_run(struct launch *launch, const struct launcher *launcher)
{
    struct run *run = &launch->run;
    PRINT_TO(run->launcher, "%s", launcher->name);
    PRINT_TO(run->job, "%.63s", text_of(launcher->job));
    PRINT_TO(run->step, "%.15s", text_of(launcher->step));
    if (!*PRINT_TO(run->node, "%s", text_of("SLURMD_NODENAME")) ||
        strcmp(launcher->name, "slurm") != 0)
        gethostname(run->node, sizeof run->node - 1);
    make_plain(run->node);

    PRINT_TO(run->key, "%s", *launcher->name ? launcher->name : "alone");
    for (size_t i = 0; i < MOST_KEY_PARTS && launcher->key[i]; i++)
        add_to_key(run, text_of(launcher->key[i]));
    if (launcher->refine)
        launcher->refine(launch);
    if (run->rank_count == 1 && !run->has_epilog) {
        char own[128];
        add_to_key(run, run->node);
        add_to_key(run, PRINT_TO(own, "%d %llu", getpid(),
                                 (unsigned long long)clock_read(CLOCK_REALTIME)));
    }
    for (char *at = run->key; *at; at++)
        if (!isprint((unsigned char)*at))
            *at = '?';
}

static void name_result(char name[NAME_MAX], const struct run *run, const char *program)
{
    char pid[16];
    if (run->has_epilog ? getenv(STEP_HAS_PARTS) != NULL
                        : !run->is_script && number_of("OMPI_NUM_APP_CTX") > 1)
        program = "mpmd";
    const char *job = *run->job ? run->job : run->rank_count > 1 ? run->launcher : NULL;
    print_to(name, NAME_MAX, RESULT_PREFIX "%.*s-%s%s%s", LONGEST_NAME, basename(program),
             job ? job : PRINT_TO(pid, "%d", getpid()), *run->step ? "." : "", run->step);
    make_plain(name);
}

/* "DIR/", "DIR/." and "DIR" must all give "DIR.zip". */
static void trim_path(char *path)
{
    size_t length = strlen(path);
    while (length > 1 && (path[length - 1] == '/' || strcmp(path + length - 2, "/.") == 0))
        path[--length] = 0;
}

/* The value of one of the patterns that Slurm's --output has, or NULL. */
static const char *pattern_value(const struct run *run, char letter)
{
    switch (letter) {
    case 'j':
        return getenv("SLURM_JOB_ID");
    case 's':
        return *run->step ? run->step : NULL;
    case 'x':
        return getenv("SLURM_JOB_NAME");
    case 'A':
        return getenv("SLURM_ARRAY_JOB_ID");
    case 'a':
        return getenv("SLURM_ARRAY_TASK_ID");
    default:
        return letter == '%' ? "%" : NULL;
    }
}

/* No shell reads an #SBATCH line, so only a pattern can put the job's id into a name there. */
static char *expand_patterns(const struct run *run, const char *text, char path[PATH_MAX])
{
    size_t length = 0;
    for (*path = 0; *text && length < PATH_MAX; text++) {
        const char *value = *text == '%' ? pattern_value(run, text[1]) : NULL;
        length +=
            snprintf(path + length, PATH_MAX - length, "%s", value ? value : (char[]){*text, 0});
        text += value != NULL;
    }
    if (length >= PATH_MAX)
        *path = 0;
    return path;
}

static void place_result(struct run *run, const struct settings *settings, const char *program)
{
    char given[PATH_MAX], chosen[PATH_MAX], here[PATH_MAX] = "";
    name_result(run->name, run, program);
    trim_path(expand_patterns(run, *settings->out ? settings->out : settings->out_dir, given));
    if (strcmp(given, ".") == 0)
        *given = 0;
    run->is_named_by_user = *settings->out && *given;
    if (run->is_named_by_user)
        PRINT_TO(chosen, "%s", given);
    else
        PRINT_TO(chosen, "%s%s%s", given, *given ? "/" : "", run->name);

    if (run->has_epilog || run->is_script)
        PRINT_TO(here, "%s", text_of(STEP_DIRECTORY));
    else if (!getcwd(here, sizeof here))
        *here = 0;
    if (*chosen == '/')
        PRINT_TO(run->result, "%s", chosen);
    else if (*chosen && *here)
        PRINT_TO(run->result, "%s/%s", strcmp(here, "/") == 0 ? "" : here, chosen);
    trim_path(run->result);
    if (*text_of("HOME") == '/')
        PRINT_TO(run->spare_result, "%s/%s", text_of("HOME"), run->name);
}

void launch_describe(struct launch *launch, const struct settings *settings, const char *program)
{
    const struct launcher *launcher = find_launcher();
    memset(launch, 0, sizeof *launch);
    describe_ranks(launch, launcher);
    describe_run(launch, launcher);
    place_result(&launch->run, settings, program);
}

void run_name_after(struct run *run, const char *program)
{
    name_result(run->name, run, program);
    char *paths[] = {run->spare_result, run->is_named_by_user ? NULL : run->result};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        char *slash = paths[i] ? strrchr(paths[i], '/') : NULL;
        if (slash && slash + 1 + sizeof run->name < paths[i] + PATH_MAX)
            print_to(slash + 1, sizeof run->name, "%s", run->name);
    }
}

enum { MEGABYTE = 1 << 20 };

uint64_t launch_job_memory(void)
{
    uint64_t megabytes = number_of(STEP_MEMORY);
    if (!megabytes)
        megabytes = number_of("SLURM_MEM_PER_NODE");
    if (!megabytes)
        megabytes = (uint64_t)number_of("SLURM_MEM_PER_CPU") * number_of("SLURM_CPUS_ON_NODE");
    return megabytes * MEGABYTE;
}

void launch_fit_memory(struct settings *settings)
{
    enum { SHARES = 16 };
    uint64_t megabytes = launch_job_memory() / MEGABYTE;
    uint64_t share = MAX(megabytes / SHARES, 1) * MEGABYTE;
    size_t setting = setting_find("local-size") - setting_table;
    if (megabytes && settings->origins[setting].layer == LAYER_DEFAULT)
        settings->local_size = MIN(settings->local_size, share);
}
