#include "pipeline/slurm.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/error.h"
#include "common/install.h"
#include "common/slurm_environment.h"
#include "pipeline/watch.h"
#include "prof/crew.h"
#include "prof/files.h"
#include "prof/inputs.h"
#include "prof/progress.h"

/* Each worker reads the whole tree, so more would only load the file system. */
enum { MOST_WORKERS = 256 };

/* A step must not outlive the process that waits for it. */
static void prepare_child(void *unused)
{
    (void)unused;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* Ctrl-C is for finish alone: srun would take the first one for a question. */
    setpgid(0, 0);
}

static char **clean_environment(void)
{
    char **environment = slurm_environment();
    if (!environment)
        g_error("out of memory");
    return environment;
}

static bool has_failed(const char *command, const char *complaint, GError **error)
{
    return error_set(error, "%s failed%s%.*s", command, *complaint ? ": " : "",
                     (int)strcspn(complaint, "\n"), complaint);
}

char *slurm_run(const char *const *argv, GError **error)
{
    g_autofree char **environment = clean_environment();
    g_autofree char *output = NULL, *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_SEARCH_PATH, prepare_child, NULL,
                      &output, &complaint, &status, error))
        return NULL;
    if (status == 0)
        return g_steal_pointer(&output);
    has_failed(argv[0], complaint, error);
    return NULL;
}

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
        slurm_run((const char *[]){"squeue", "--noheader", "--states=all", "--jobs", id,
                                   "--format=%A|%F|%T|%D|%C|%a|%P|%q|%Z", NULL},
                  NULL);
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

/* The latest step, until it has ended. */
static struct {
    GPid srun;
    FILE *messages;
} step;

void slurm_await_step(void)
{
    if (!step.messages)
        return;
    while (getc(step.messages) != EOF)
        continue;
    g_clear_pointer(&step.messages, fclose);
    waitpid(step.srun, NULL, 0);
}

static bool run_until_done(const char *const *argv, GError **error)
{
    slurm_await_step();
    g_autofree char **environment = clean_environment();
    int messages;
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                      G_SPAWN_STDOUT_TO_DEV_NULL,
                                  prepare_child, NULL, &step.srun, NULL, NULL, &messages, error))
        return false;
    if (!(step.messages = fdopen(messages, "r")))
        g_error("out of memory");
    g_autofree char *line = NULL, *complaint = NULL;
    for (size_t size = 0; getline(&line, &size, step.messages) > 0;) {
        if (g_str_has_suffix(line, WORKERS_DONE))
            return true;
        complaint = complaint ?: g_strdup(line);
    }
    slurm_await_step();
    return has_failed(argv[0], complaint ?: "", error);
}

static bool run_workers(const struct slurm_job *job, unsigned count, int threads,
                        const char *directory, const char *folder, GError **error)
{
    char worker[PATH_MAX];
    if (access(installed_path(worker, INSTALLED_LIBEXEC, WORKER_PROGRAM), X_OK) != 0)
        return error_set(error, "profile-hpc was built without PMIx");
    g_autofree char *number = g_strdup_printf("%u", count);
    g_autofree char *thread_count = g_strdup_printf("%d", threads);
    progress_stage("reducing on the job's nodes", 0);
    /* clang-format off */
    const char *argv[] = {
        "srun", "--jobid", job->id, "--nodes", number, "--ntasks", number, "--ntasks-per-node=1",
        "--overlap", "--whole", "--cpu-bind=none", "--immediate=30", "--kill-on-bad-exit=1",
        "--mpi=pmix", "--input=none", "--quiet", "--job-name=profile-hpc", "--chdir=/",
        worker, directory, folder, thread_count, NULL};
    /* clang-format on */
    return run_until_done(argv, error);
}

bool slurm_reduce(const struct slurm_job *job, const char *directory, const GArray *inputs,
                  int threads, GError **error)
{
    g_autofree char *real = realpath(directory, NULL);
    g_autofree char *folder = temporary_folder(real ? real : directory, error);
    if (!folder)
        return false;
    watch_folder(folder);
    unsigned count = MIN(MIN(job->node_count, inputs->len), MOST_WORKERS);
    struct extent list = {inputs->data, inputs->len * sizeof(struct input)};
    bool ok = parcel_write(&(struct crew){.folder = folder}, INPUTS_PARCEL, 0, &list, 1, error) &&
              run_workers(job, count, threads, real, folder, error);
    remove_all(folder);
    watch_folder(NULL);
    return ok;
}
