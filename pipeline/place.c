#include "pipeline/place.h"

#include "common/error.h"
#include "pipeline/paths.h"
#include "pipeline/queue.h"
#include "pipeline/slurm.h"
#include "prof/reduce.h"

/* Node files of this size take two cores about ten seconds and less than 1 GiB. */
#define SPOT_BYTES (UINT64_C(256) << 20)
/* Size is not all: a call path in a recursion can take less than a byte there, and 100 in memory.
 */
#define SPOT_PATHS (UINT64_C(32) << 20)
/* A dependent job asks for a node for each so many bytes, up to a number that is soon granted. */
#define BYTES_FOR_WORKER (UINT64_C(2) << 30)
enum { MOST_JOB_NODES = 16 };

/* What the first readable node file says of the run. */
struct run_facts {
    struct settings settings;
    char job[32];        /* its Slurm job, or "" */
    uint64_t path_count; /* of all nodes, if they are alike */
};

static bool find_facts(struct run_facts *facts, const char *directory, const GArray *inputs,
                       const struct finish_options *options, GError **error)
{
    AUTO_NODE node = {0};
    for (uint32_t i = 0; i < inputs->len && !node.tables; i++) {
        open_node_clear(&node);
        open_node(&node, directory, g_array_index(inputs, struct input, i).file, NULL);
    }
    const struct node_info *info = node.tables ? &node.tables->info : NULL;
    if (!settings_of_run(&facts->settings, info ? info->spec : NULL, error))
        return false;
    facts->path_count = node.tables ? (uint64_t)node.tables->context_count * inputs->len : 0;
    /* The run's own choice was for its epilog, and for the job that this submits. */
    if (!options->epilog)
        facts->settings.reduce = REDUCE_AUTO;
    struct failure failure;
    if (options->place && !settings_set(&facts->settings, "reduce", options->place, &failure))
        return error_set(error, "%s", failure.message);

    bool own_job = options->epilog && info && g_str_equal(info->launcher, "slurm");
    const char *job = own_job ? info->job : g_getenv("SLURM_JOB_ID");
    g_strlcpy(facts->job, job ? job : "", sizeof facts->job);
    return true;
}

static enum placed reduce_here(const char *directory, const GArray *inputs, GError **error)
{
    return reduce(&(struct reduction){directory, inputs, NULL, LONE_CREW}, error) ? PLACED_DONE
                                                                                  : PLACED_FAILED;
}

/* If the workers fail, this process holds an allocation all the same, and does the work. */
static enum placed reduce_in_step(const char *directory, const GArray *inputs,
                                  const struct slurm_job *job, int threads, GError **error)
{
    g_autoptr(GError) failed = NULL;
    if (slurm_reduce(job, directory, inputs, threads, &failed))
        return PLACED_DONE;
    say("%s; reducing here instead", failed->message);
    return reduce_here(directory, inputs, error);
}

static bool reduce_in_job(const char *directory, const GArray *inputs, const struct slurm_job *job)
{
    uint64_t nodes = MIN(1 + inputs_size(inputs) / BYTES_FOR_WORKER, MOST_JOB_NODES);
    g_autoptr(GError) failed = NULL;
    if (!queue_result(job, directory, MIN(nodes, job->node_count), &failed)) {
        say("%s", failed->message);
        return false;
    }
    g_autofree char *shown = shown_path(directory);
    say("the measurements are in %s/; the job " QUEUE_JOB_NAME "%s will finish them", shown,
        job->array);
    return true;
}

static enum placed leave_to_user(const char *directory, uint64_t size)
{
    g_autofree char *shown = shown_path(directory);
    g_autofree char *quoted = g_shell_quote(shown);
    say("the measurements (%.0f MB) are too many to reduce here; on a compute node, run "
        "`profile-hpc finish %s`",
        (double)size / 1e6, quoted);
    return PLACED_LATER;
}

enum placed reduce_somewhere(const char *directory, const GArray *inputs,
                             const struct finish_options *options, GError **error)
{
    struct run_facts facts;
    if (!find_facts(&facts, directory, inputs, options, error))
        return PLACED_FAILED;
    const struct settings *settings = &facts.settings;
    bool small = inputs_size(inputs) <= SPOT_BYTES && facts.path_count <= SPOT_PATHS;
    if (settings->reduce == REDUCE_HERE || (settings->reduce == REDUCE_AUTO && small))
        return reduce_here(directory, inputs, error);

    g_autoptr(SlurmJob) job = slurm_job_find(facts.job);
    bool wants_job = settings->reduce == REDUCE_JOB;
    if (job && job->running && settings->allow_steps && !wants_job)
        return reduce_in_step(directory, inputs, job, options->worker_threads, error);
    if (job && settings->allow_jobs && (options->epilog || wants_job) &&
        reduce_in_job(directory, inputs, job))
        return PLACED_LATER;
    if (options->epilog && !small)
        return leave_to_user(directory, inputs_size(inputs));
    return reduce_here(directory, inputs, error);
}
