#include "pipeline/slurm/slurm.h"

#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/files/result.h"
#include "common/util/error.h"
#include "common/util/install.h"
#include "common/util/progress.h"
#include "pipeline/slurm/slurm_command.h"
#include "prof/inputs.h"
#include "prof/workers.h"

/* Each worker reads the whole tree, so more would only load the file system. */
enum { MAX_WORKERS = 256 };
/* In seconds. A step first waits up to 30 for its resources. */
enum { STEP_START_TIMEOUT = 90, STEP_END_TIMEOUT = 30, NODE_LIST_TIMEOUT = 10 };

static const char *unless_null(const char *field)
{
    return g_str_equal(field, "(null)") ? "" : field;
}

static bool is_job_id(const char *text)
{
    return g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, NULL, NULL);
}

struct slurm_job *slurm_job_find(const char *id)
{
    if (!is_job_id(id))
        return NULL;
    g_autofree char *listing =
        slurm_command_run((const char *[]){"squeue", "--noheader", "--states=all", "--jobs", id,
                                           "--format=%A|%F|%T|%D|%C|%a|%P|%q|%Z", NULL},
                          SLURM_COMMAND_TIMEOUT, NULL);
    return listing ? slurm_job_in(listing, id) : NULL;
}

struct slurm_job *slurm_job_in(const char *listing, const char *id)
{
    enum { ID, ARRAY, STATE, NODES, CPUS, ACCOUNT, PARTITION, QOS, DIRECTORY, FIELD_COUNT };
    /* The id of an array's last task is that of the whole array, so others can be listed too. */
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", FIELD_COUNT);
        guint64 nodes;
        if (g_strv_length(fields) < FIELD_COUNT || !g_str_equal(fields[ID], id) ||
            !g_ascii_string_to_unsigned(fields[NODES], 10, 1, UINT32_MAX, &nodes, NULL))
            continue;
        struct slurm_job *job = g_new(struct slurm_job, 1);
        *job = (struct slurm_job){.id = fields[ID],
                                  .array = fields[is_job_id(fields[ARRAY]) ? ARRAY : ID],
                                  .account = unless_null(fields[ACCOUNT]),
                                  .partition = fields[PARTITION],
                                  .qos = unless_null(fields[QOS]),
                                  .directory = fields[DIRECTORY],
                                  .node_count = nodes,
                                  .cpu_count = strtoul(fields[CPUS], NULL, 10),
                                  .running = g_str_equal(fields[STATE], "RUNNING")};
        job->fields = g_steal_pointer(&fields);
        return job;
    }
    return NULL;
}

void slurm_job_free(struct slurm_job *job)
{
    g_strfreev(job->fields);
    g_free(job);
}

bool slurm_is_in_task(void)
{
    return g_getenv("SLURMD_NODENAME");
}

bool slurm_is_login_node(void)
{
    if (slurm_is_in_task())
        return false;
    const char *argv[] = {"sinfo", "--all", "--noheader", "--Node", "--format=%n", NULL};
    g_autofree char *listing = slurm_command_run(argv, NODE_LIST_TIMEOUT, NULL);
    if (!listing)
        return false;
    g_auto(GStrv) nodes = g_strsplit(listing, "\n", -1);
    const char *host = g_get_host_name();
    size_t length = strcspn(host, ".");
    for (char **node = nodes; *node; node++)
        if (strcspn(*node, ".") == length && strncmp(*node, host, length) == 0)
            return false;
    return true;
}

/* The srun of the latest step, until it has ended. */
static struct slurm_command *step;

void slurm_await_step(void)
{
    if (step)
        g_free(slurm_command_end(g_steal_pointer(&step), STEP_END_TIMEOUT, NULL));
}

/* Nothing tells how long the work should take, so only the job's time limit bounds it. But if the
 * result's file system hangs, statfs hangs too, and the epilog's watchdog then ends this process.
 */
static bool await_database(const char *directory, struct error *error)
{
    struct statfs unused;
    while (!slurm_command_poll(step, WORKERS_DONE, 1))
        statfs(directory, &unused);
    return slurm_command_await(step, WORKERS_DONE, STEP_END_TIMEOUT, error);
}

/* Runs `command` once on each of `count` nodes, until it has written the database in `directory`.
 */
static bool run_step(const struct slurm_job *job, unsigned count, const char *mpi,
                     const char *const *command, const char *directory, struct error *error)
{
    slurm_await_step();
    g_autofree char *number = g_strdup_printf("%u", count);
    /* clang-format off */
    const char *options[] = {
        "srun", "--jobid", job->id, "--nodes", number, "--ntasks", number, "--ntasks-per-node=1",
        "--overlap", "--whole", "--cpu-bind=none", "--immediate=30", "--kill-on-bad-exit=1",
        "--mpi", mpi, "--input=none", "--quiet", "--job-name=profile-hpc", "--chdir=/"};
    /* clang-format on */
    g_autoptr(GArray) argv = g_array_new(true, false, sizeof(char *));
    g_array_append_vals(argv, options, G_N_ELEMENTS(options));
    g_array_append_vals(argv, command, g_strv_length((char **)command));
    step = slurm_command_start((const char *const *)argv->data, error);
    if (step && slurm_command_await(step, WORKERS_STARTED, STEP_START_TIMEOUT, error) &&
        await_database(directory, error))
        return true;
    slurm_await_step();
    return false;
}

static bool run_workers(const struct slurm_job *job, unsigned count, int threads,
                        const char *directory, const char *folder, struct error *error)
{
    char worker[PATH_MAX];
    if (access(installed_path(worker, INSTALLED_LIBEXEC, WORKER_PROGRAM), X_OK) != 0)
        return error_set(error, ENOTSUP, "profile-hpc was built without PMIx");
    g_autofree char *thread_count = g_strdup_printf("%d", threads);
    progress_stage("reducing on the job's nodes", 0);
    return run_step(job, count, "pmix",
                    (const char *[]){worker, directory, folder, thread_count, NULL}, directory,
                    error);
}

bool slurm_reduce_in_task(const struct slurm_job *job, const char *directory, int threads,
                          struct error *error)
{
    /* The output of `prof` is shown only if it fails, since finish prints the warnings itself. */
    static const char SCRIPT[] = "printf '" WORKERS_STARTED "' >&2; "
                                 "said=$(\"$@\" 2>&1) && said='" WORKERS_DONE "'; "
                                 "printf '%s\\n' \"${said#profile-hpc: }\" >&2";
    char command[PATH_MAX];
    g_autofree char *real = realpath(directory, NULL);
    g_autofree char *jobs = threads ? g_strdup_printf("--jobs=%d", threads) : g_strdup("--");
    progress_stage("reducing on one of the job's nodes", 0);
    return run_step(job, 1, "none",
                    (const char *[]){"/bin/sh", "-c", SCRIPT, "sh",
                                     installed_path(command, INSTALLED_COMMAND, NULL), "prof", jobs,
                                     real ?: directory, NULL},
                    directory, error);
}

bool slurm_reduce(const struct slurm_job *job, const char *directory, const GArray *inputs,
                  int threads, struct error *error)
{
    g_autofree char *real = realpath(directory, NULL);
    AUTO_ATOMIC_FILE scratch = {0};
    if (!result_make_scratch(real ?: directory, &scratch, error))
        return false;
    const char *folder = scratch.temporary;
    unsigned count = MIN(MIN(job->node_count, inputs->len), MAX_WORKERS);
    struct extent list = {inputs->data, inputs->len * sizeof(struct input)};
    return workers_write_arrays(&(struct worker_group){.folder = folder}, INPUTS_FILE, 0, &list, 1,
                                error) &&
           run_workers(job, count, threads, real, folder, error);
}
