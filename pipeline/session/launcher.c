#include "pipeline/session/launcher.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/launch/contract.h"
#include "common/util/clock.h"
#include "common/util/procfs.h"
#include "common/util/system.h"
#include "pipeline/session/result_name.h"
#include "pipeline/session/variable.h"

enum { MAX_KEY_PARTS = 4, MAX_KEY_PART = 64, MAX_ANCESTORS = 64 };

#define HYDRA_PROXY "pmi_proxy"

/* How to recognise a launcher. The fields from `marker` to `key` name environment variables, and
 * the launcher is present if `marker` is set.
 *
 * `refine` adds to the run's key whatever the variables in `key` do not give. It returns whether
 * the key now identifies the run on all nodes. If not, each node gets a result of its own. */
struct launcher {
    const char *name, *marker;
    const char *rank, *rank_count, *local_rank, *local_count;
    const char *job, *step;
    const char *key[MAX_KEY_PARTS];
    const char *commands; /* an fnmatch pattern for what the user types, or NULL */
    const char *daemon;   /* a part of the name of the process that starts the ranks, or NULL */
    bool (*refine)(struct launch *launch);
};

/* A long part is hashed, since cutting it could make two runs alike. */
static void add_to_key(struct run *run, const char *part)
{
    char hash[24];
    size_t length = strlen(run->key), size = strlen(part);
    if (size > MAX_KEY_PART)
        part = TEXT_FORMAT(hash, "%016" PRIx64, (uint64_t)XXH64(part, size, 0));
    snprintf(run->key + length, sizeof run->key - length, " %s", *part ? part : "-");
}

/* Adds the host, boot id, pid and start time of a process, which together are never reused. */
static bool add_process_to_key(struct run *run, pid_t pid)
{
    char boot[64], text[HOST_NAME_MAX + 128];
    struct procfs_stat stat;
    if (!procfs_read_stat(pid, &stat))
        return false;
    system_read_text("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    add_to_key(run, TEXT_FORMAT(text, "%s:%.8s:%d:%" PRIu64, run->node, boot, pid, stat.start));
    return true;
}

/* Ports and process ids are reused, but hardly within one job of the scheduler. */
static void add_scheduler_job_to_key(struct run *run)
{
    add_to_key(run, getenv("SLURM_JOB_ID") ?: getenv("PBS_JOBID") ?: variable_text("LSB_JOBID"));
}

static bool process_has(pid_t pid, const char *variable)
{
    AUTO_FREE char *value = procfs_variable(pid, variable);
    return value && *value;
}

static void set_local_count(struct run *run, uint32_t count)
{
    run->local_count = count ?: run->local_count;
    run->is_local_count_exact |= count > 0;
}

/* Reads this node's entry in a list such as "2(x3),1". */
static uint32_t slurm_local_count(void)
{
    uint64_t node = variable_number("SLURM_NODEID");
    for (const char *list = variable_text("SLURM_STEP_TASKS_PER_NODE"); *list; list += !!*list) {
        char *end;
        uint64_t tasks = strtoul(list, &end, 10);
        uint64_t nodes = strncmp(end, "(x", 2) == 0 ? strtoul(end + 2, NULL, 10) : 1;
        if (node < nodes)
            return (uint32_t)tasks;
        node -= nodes;
        list = strchrnul(list, ',');
    }
    return 0;
}

static bool refine_slurm(struct launch *launch)
{
    set_local_count(&launch->run, slurm_local_count());
    /* Job ids start again when a controller loses its state, and srun's port tells such jobs
     * apart. But each component of a heterogeneous step has a port of its own. */
    if (!getenv("SLURM_HET_SIZE"))
        add_to_key(&launch->run, variable_text("SLURM_SRUN_COMM_PORT"));
    return *launch->run.job && *launch->run.step;
}

static bool refine_jsrun(struct launch *launch)
{
    return *launch->run.job && *variable_text("PMIX_NAMESPACE");
}

static bool refine_open_mpi(struct launch *launch)
{
    return *launch->run.job || *variable_text("OMPI_MCA_orte_precondition_transports");
}

/* The value of an option in a command line from /proc, which ends with two NULs; or "". */
static const char *option_in(const char *arguments, const char *option)
{
    for (const char *word = arguments; *word; word += strlen(word) + 1)
        if (strcmp(word, option) == 0)
            return word + strlen(word) + 1;
    return "";
}

/* The proxy that has started this rank is at the other end of PMI_FD, or else an ancestor. */
static pid_t find_hydra_proxy(void)
{
    struct ucred peer = {.pid = getppid()};
    socklen_t size = sizeof peer;
    if (getenv("PMI_FD"))
        getsockopt((int)variable_number("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    struct procfs_stat stat;
    for (int depth = 0; depth < MAX_ANCESTORS && procfs_read_stat(peer.pid, &stat); depth++) {
        if (strstr(stat.name, HYDRA_PROXY))
            return peer.pid;
        peer.pid = stat.parent;
    }
    return 0;
}

/* Intel's mpiexec makes a UUID, unless it inherits one, as it does inside another run's rank. */
static bool identify_intel_mpi(struct run *run, pid_t proxy)
{
    enum { UUID_LENGTH = 36 };
    const char *uuid = variable_text("I_MPI_HYDRA_UUID");
    add_to_key(run, uuid);
    add_to_key(run, variable_text("HYDRA_BSTRAP_PGID"));
    TEXT_FORMAT(run->job, "%.63s", variable_text("SLURM_JOB_ID"));
    if (!*run->job)
        TEXT_FORMAT(run->job, "%.8s", uuid);
    return strlen(uuid) == UUID_LENGTH && !process_has(proxy, "MPI_LOCALNRANKS");
}

/* MPICH puts no id in the environment, but each proxy has mpiexec's address for an argument. */
static bool refine_hydra(struct launch *launch)
{
    struct run *run = &launch->run;
    pid_t proxy = find_hydra_proxy();
    char path[64], arguments[4096] = "";
    system_read_text(TEXT_FORMAT(path, "/proc/%d/cmdline", proxy), arguments, sizeof arguments - 2);
    add_scheduler_job_to_key(run);
    if (run->local_count == run->rank_count)
        add_process_to_key(run, proxy);
    const char *address = option_in(arguments, "--control-port");
    if (!*address)
        return identify_intel_mpi(run, proxy);
    add_to_key(run, address);
    add_to_key(run, option_in(arguments, "--pgid"));
    /* One srun starts all the proxies. */
    if (strcmp(option_in(arguments, "--launcher"), "slurm") == 0)
        add_to_key(run, variable_text("SLURM_STEP_ID"));
    if (strchr(address, ':'))
        TEXT_FORMAT(run->job, "%s", strrchr(address, ':') + 1);
    return true;
}

/* The broker of the outermost Flux instance, if a user has started that; 0 for the system's. */
static pid_t find_private_flux_root(void)
{
    pid_t root = 0, pid = getppid();
    struct procfs_stat stat;
    for (int depth = 0; depth < MAX_ANCESTORS && procfs_read_stat(pid, &stat); depth++) {
        if (strstr(stat.name, "flux-broker"))
            root = stat.parent > 1 ? pid : 0;
        pid = stat.parent;
    }
    AUTO_FREE char *job = procfs_variable(root, "FLUX_JOB_ID");
    return job && !*job ? root : 0;
}

/* A job's path is unique within its outermost instance, and any user can start more of those. Flux
 * hides the variables of the launcher that did, so they are read from the broker. */
static bool identify_flux_root(struct run *run)
{
    static const char *const STEP[] = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID",
                                       "SLURM_RESTART_COUNT"};
    pid_t root = find_private_flux_root();
    struct procfs_stat broker, starter;
    if (!procfs_read_stat(root, &broker))
        return true;
    /* `flux start --test-size` has all its brokers on this host. */
    if (procfs_read_stat(broker.parent, &starter) && strstr(starter.name, "flux-start")) {
        set_local_count(run, run->rank_count);
        return add_process_to_key(run, broker.parent);
    }
    if (run->node_count == 1)
        return add_process_to_key(run, root);
    for (size_t i = 0; i < sizeof STEP / sizeof *STEP; i++) {
        AUTO_FREE char *value = procfs_variable(root, STEP[i]);
        add_to_key(run, value ?: "");
    }
    return process_has(root, "SLURM_STEP_ID");
}

/* An id starts with 'ƒ' or 'f', depending on the locale of the node's flux-shell. */
static char *plain_flux_id(const char *id)
{
    static const char PREFIX_IN_UTF8[] = "ƒ";
    char *plain = strdup(id);
    for (char *at = plain; at && (at = strstr(at, PREFIX_IN_UTF8));) {
        *at = 'f';
        const char *rest = at + strlen(PREFIX_IN_UTF8);
        memmove(at + 1, rest, strlen(rest) + 1);
    }
    return plain;
}

static bool refine_flux(struct launch *launch)
{
    struct run *run = &launch->run;
    /* Flux does not tell how many tasks are on this node, but each other node has at least one. */
    run->node_count = MIN(variable_number("FLUX_JOB_NNODES"), run->rank_count);
    if (run->node_count)
        run->local_count = run->rank_count - (run->node_count - 1);
    run->is_local_count_exact = run->node_count == 1 || run->local_count == 1;

    AUTO_FREE char *id = plain_flux_id(variable_text("FLUX_JOB_ID"));
    AUTO_FREE char *path = plain_flux_id(variable_text("FLUX_JOB_ID_PATH"));
    if (!id || !path)
        return false;
    TEXT_FORMAT(run->job, "%.63s", id);
    add_to_key(run, *path ? path : id);
    /* FLUX_JOB_ID alone is not unique, since each batch job is an instance with its own ids. */
    return identify_flux_root(run) && *path;
}

static bool refine_script(struct launch *launch)
{
    launch->run.is_script = true;
    TEXT_FORMAT(launch->run.step, "batch");
    return true;
}

/* The caller sets local_count, which the plugin passes as an argument. */
static bool refine_plugin(struct launch *launch)
{
    launch->run.has_epilog = launch->run.is_local_count_exact = true;
    return true;
}

/* A launcher comes before those that it usually runs under, whose variables it inherits. */
static const struct launcher launchers[] = {
    {"slurm", STEP_IS_SCRIPT, .job = "SLURM_JOB_ID", .key = {"SLURM_JOB_ID"},
     .refine = refine_script},
    {"slurm", STEP_TOKEN, "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", .job = "SLURM_JOB_ID",
     .step = "SLURM_STEP_ID", .key = {STEP_TOKEN}, .refine = refine_plugin},
    {"jsrun", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE",
     "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_LOCAL_SIZE", .job = "LSB_JOBID",
     .key = {"LSB_JOBID", "PMIX_NAMESPACE"}, .commands = "@(jsrun|lrun)", .refine = refine_jsrun},
    {"mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", .job = "PMIX_NAMESPACE",
     .key = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
     .commands = "@(mpirun*|orterun|prterun)", .refine = refine_open_mpi},
    {"mpiexec", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS",
     .commands = "mpiexec*", .daemon = HYDRA_PROXY, .refine = refine_hydra},
    {"flux", "FLUX_JOB_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID",
     .job = "FLUX_JOB_ID", .commands = "flux", .daemon = "flux-shell", .refine = refine_flux},
    {"slurm", "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID",
     .job = "SLURM_JOB_ID", .step = "SLURM_STEP_ID",
     .key = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
     .commands = "srun", .daemon = "slurmstepd", .refine = refine_slurm},
};

/* The shell of `srun --pty` or salloc is a task, but what is typed into it runs by itself. */
static bool is_interactive(const struct launcher *launcher)
{
    return launcher->refine == refine_slurm &&
           (getenv("SLURM_PTY_PORT") || variable_number(launcher->step) >= FIRST_SPECIAL_STEP);
}

static bool has_our_variable(pid_t pid, const char *variable)
{
    AUTO_FREE char *value = variable ? procfs_variable(pid, variable) : strdup("");
    return value && strcmp(value, variable_text(variable)) == 0;
}

/* Whether an ancestor is, like a wrapper script, in the same rank of that launcher as we are. */
static bool is_part_of_rank(pid_t pid, const struct launcher *launcher)
{
    return has_our_variable(pid, launcher->rank) && has_our_variable(pid, launcher->job) &&
           has_our_variable(pid, launcher->marker);
}

/* Whether `inner` has started this task inside a rank of `outer`, as an srun in a script of
 * mpirun's does. The variables of `outer` then describe another run. */
static bool runs_inside(const struct launcher *inner, const struct launcher *outer)
{
    struct procfs_stat stat = {.parent = getppid()};
    for (int depth = 0; inner->daemon && depth < MAX_ANCESTORS; depth++) {
        pid_t pid = stat.parent;
        if (!procfs_read_stat(pid, &stat) || (outer->daemon && strstr(stat.name, outer->daemon)))
            break;
        if (strstr(stat.name, inner->daemon))
            return true;
        if (!is_part_of_rank(pid, outer))
            break;
    }
    return false;
}

static const struct launcher *find_launcher(void)
{
    static const struct launcher none = {.name = "", .job = "SLURM_JOB_ID"};
    const struct launcher *found = NULL;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const struct launcher *launcher = &launchers[i];
        if (!getenv(launcher->marker))
            continue;
        /* These cannot be inherited: the plugin unsets them before the program starts. */
        if (launcher->refine == refine_script || launcher->refine == refine_plugin)
            return launcher;
        if (!found || runs_inside(launcher, found))
            found = launcher;
    }
    return found && !is_interactive(found) ? found : &none;
}

static void describe_ranks(struct launch *launch, const struct launcher *launcher)
{
    struct run *run = &launch->run;
    launch->rank = variable_number(launcher->rank);
    launch->local_rank = launcher->local_rank ? variable_number(launcher->local_rank) : 0;
    run->rank_count = variable_number(launcher->rank_count);
    if (run->rank_count <= launch->rank)
        run->rank_count = launch->rank + 1;
    run->first_rank = launch->rank;
    run->local_count = run->rank_count;
    set_local_count(run, run->rank_count == 1 ? 1 : variable_number(launcher->local_count));
}

/* The launcher's process that has started this node's ranks: the nearest ancestor that is not
 * itself a part of this rank, such as a wrapper script. 0 if it cannot be seen. */
static pid_t find_launcher_process(const struct launcher *launcher)
{
    pid_t pid = getppid();
    struct procfs_stat stat;
    if (launcher->refine == refine_hydra && find_hydra_proxy())
        return find_hydra_proxy();
    for (int depth = 0; depth < MAX_ANCESTORS && procfs_read_stat(pid, &stat); depth++) {
        if (!is_part_of_rank(pid, launcher))
            return pid;
        pid = stat.parent;
    }
    return 0;
}

/* Completes the key of a run that has no STEP_TOKEN. If the launcher has not identified the run,
 * the key is made of the launcher's process on this node, or else of this task alone. */
static void make_key_unique(struct run *run, const struct launcher *launcher, bool is_identified)
{
    char text[128];
    bool is_on_one_node = !run_may_span_nodes(run);
    add_to_key(run, TEXT_FORMAT(text, "%u", run->rank_count));
    if (is_identified && run->rank_count > 1) {
        if (is_on_one_node)
            add_to_key(run, run->node);
        return;
    }
    run->is_node_only = !is_on_one_node;
    if (run->rank_count > 1 && add_process_to_key(run, find_launcher_process(launcher)))
        return;
    /* No other task can arrive at this key, so this one gets a result of its own. */
    run->is_node_only = run->rank_count > 1;
    set_local_count(run, 1);
    add_to_key(run, run->node);
    add_to_key(run, TEXT_FORMAT(text, "%d %" PRIu64, getpid(), clock_read(CLOCK_REALTIME)));
}

static void describe_run(struct launch *launch, const struct launcher *launcher)
{
    struct run *run = &launch->run;
    TEXT_FORMAT(run->launcher, "%s", launcher->name);
    TEXT_FORMAT(run->job, "%.63s", variable_text(launcher->job));
    TEXT_FORMAT(run->step, "%.15s", variable_text(launcher->step));
    if (!*TEXT_FORMAT(run->node, "%s", variable_text("SLURMD_NODENAME")) ||
        strcmp(launcher->name, "slurm") != 0)
        gethostname(run->node, sizeof run->node - 1);
    result_name_sanitize(run->node);

    TEXT_FORMAT(run->key, "%s", *launcher->name ? launcher->name : "alone");
    for (size_t i = 0; i < MAX_KEY_PARTS && launcher->key[i]; i++)
        add_to_key(run, variable_text(launcher->key[i]));
    bool is_identified = launcher->refine && launcher->refine(launch);
    if (!run->has_epilog)
        make_key_unique(run, launcher, is_identified);
    for (char *at = run->key; *at; at++)
        if (!isprint((unsigned char)*at))
            *at = '?';
}

void launch_describe(struct launch *launch, const struct settings *settings, const char *program)
{
    const struct launcher *launcher = find_launcher();
    memset(launch, 0, sizeof *launch);
    describe_ranks(launch, launcher);
    describe_run(launch, launcher);
    result_name_set_default(&launch->run, program);
    result_name_set_paths(&launch->run, settings->out, settings->out_dir);
}

uint32_t launcher_rank_count(void)
{
    return variable_number(find_launcher()->rank_count) ?: 1;
}

const char *launcher_of_command(const char *program)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (launchers[i].commands &&
            fnmatch(launchers[i].commands, basename(program), FNM_EXTMATCH) == 0)
            return launchers[i].name;
    return NULL;
}
