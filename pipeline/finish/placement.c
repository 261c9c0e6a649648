#include "pipeline/finish/placement.h"

#include "common/files/paths.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "common/util/text.h"
#include "pipeline/slurm/deferred_job.h"
#include "pipeline/slurm/job_request.h"
#include "pipeline/slurm/slurm.h"
#include "prof/reduce.h"

/* Node files of this size take two cores about ten seconds and less than 1 GiB. */
#define SPOT_BYTES (UINT64_C(256) << 20)
/* Size is not all: a call path in a recursion can take less than a byte there, and 100 in memory.
 */
#define SPOT_PATHS (UINT64_C(32) << 20)
/* A dependent job asks for a node for each so many bytes. */
#define BYTES_FOR_WORKER (UINT64_C(2) << 30)

/* What the first readable node file says of the run. */
struct run_facts {
    struct settings settings;
    char job[32]; /* its Slurm job, or "" */
};

static void open_first_node(struct input_node *node, const char *directory, const GArray *inputs)
{
    for (uint32_t i = 0; i < inputs->len && !node->tables; i++) {
        input_node_clear(node);
        input_node_open(node, directory, g_array_index(inputs, struct input, i).file, NULL);
    }
}

static bool is_small(const char *directory, const GArray *inputs)
{
    if (inputs_size(inputs) > SPOT_BYTES)
        return false;
    AUTO_INPUT_NODE node = {0};
    open_first_node(&node, directory, inputs);
    return !node.tables || (uint64_t)node.tables->context_count * inputs->len <= SPOT_PATHS;
}

static bool find_facts(struct run_facts *facts, const char *directory, const GArray *inputs,
                       const struct finish_options *options, struct error *error)
{
    AUTO_INPUT_NODE node = {0};
    open_first_node(&node, directory, inputs);
    const struct node_info *info = node.tables ? &node.tables->info : NULL;
    if (!prof_load_settings(&facts->settings, info ? info->spec : NULL, error))
        return false;
    /* The run's own choice was for its epilog, and for the job that this submits. */
    if (!options->epilog)
        facts->settings.reduce = REDUCE_AUTO;
    if (options->place && !settings_set(&facts->settings, "reduce", options->place, error))
        return false;

    bool own_job = options->epilog && info && g_str_equal(info->launcher, "slurm");
    const char *job = own_job ? info->job : g_getenv("SLURM_JOB_ID");
    g_strlcpy(facts->job, job ? job : "", sizeof facts->job);
    return true;
}

static enum placed reduce_here(const char *directory, const GArray *inputs, struct error *error)
{
    return prof_reduce(&(struct reduction){directory, inputs, NULL, SINGLE_WORKER}, error)
               ? PLACED_DONE
               : PLACED_FAILED;
}

/* Under salloc this process is on a login node, so large work goes to a single task if the workers
 * fail. Returns false if the caller has to find another place. */
static bool reduce_in_step(const char *directory, const GArray *inputs, const struct slurm_job *job,
                           int threads, bool may_reduce_here)
{
    struct error failed = {0};
    if (slurm_reduce(job, directory, inputs, threads, &failed))
        return true;
    message_print("%s; reducing %s instead", failed.message,
                  may_reduce_here ? "here" : "on one of the job's nodes");
    if (may_reduce_here)
        return false;
    if (slurm_reduce_in_task(job, directory, threads, &failed))
        return true;
    message_print("%s", failed.message);
    return false;
}

static bool reduce_in_job(const char *directory, const GArray *inputs, const struct slurm_job *job)
{
    uint64_t nodes = MIN(1 + inputs_size(inputs) / BYTES_FOR_WORKER, JOB_REQUEST_MAX_NODES);
    struct error failed = {0};
    if (!queue_result(job, directory, MIN(nodes, job->node_count), &failed)) {
        message_print("%s", failed.message);
        return false;
    }
    g_autofree char *shown = path_for_message(directory);
    message_print("the measurements are in %s/; the job " QUEUE_JOB_NAME "%s will finish them",
                  shown, job->array);
    return true;
}

static bool fail_too_large(const char *directory, const GArray *inputs, struct error *error)
{
    g_autofree char *quoted = path_for_shell(directory);
    return error_set(error, EFBIG,
                     "the measurements (%s) are too many to reduce here; on a compute node, "
                     "run `profile-hpc finish %s`",
                     text_size(inputs_size(inputs)).text, quoted);
}

/* An epilog only tells the user. A command that was typed has failed to do what was asked. */
static enum placed leave_to_user(const char *directory, const GArray *inputs, bool is_epilog,
                                 struct error *error)
{
    struct error failed = {0};
    fail_too_large(directory, inputs, is_epilog ? &failed : error);
    if (is_epilog)
        message_print("%s", failed.message);
    return is_epilog ? PLACED_LATER : PLACED_FAILED;
}

bool place_allows_reading(const char *directory, const GArray *inputs, struct error *error)
{
    return is_small(directory, inputs) || !slurm_is_login_node() ||
           fail_too_large(directory, inputs, error);
}

enum placed reduce_somewhere(const char *directory, const GArray *inputs,
                             const struct finish_options *options, struct error *error)
{
    struct run_facts facts;
    if (!find_facts(&facts, directory, inputs, options, error))
        return PLACED_FAILED;
    const struct settings *settings = &facts.settings;
    bool small = is_small(directory, inputs);
    if (settings->reduce == REDUCE_HERE || (settings->reduce == REDUCE_AUTO && small))
        return reduce_here(directory, inputs, error);

    g_autoptr(SlurmJob) job = slurm_job_find(facts.job);
    bool wants_job = settings->reduce == REDUCE_JOB;
    bool may_reduce_here = small || slurm_is_in_task();
    if (job && job->running && settings->allow_steps && !wants_job) {
        if (reduce_in_step(directory, inputs, job, options->worker_threads, may_reduce_here))
            return PLACED_DONE;
        if (may_reduce_here)
            return reduce_here(directory, inputs, error);
    }
    if (job && settings->allow_jobs && (options->epilog || wants_job || !may_reduce_here) &&
        reduce_in_job(directory, inputs, job))
        return PLACED_LATER;
    /* A plain `finish` outside any job names no place but the one where it was typed. */
    bool is_asked_for_here = !*facts.job && settings->reduce == REDUCE_AUTO;
    if (small || (!options->epilog && (may_reduce_here || is_asked_for_here)))
        return reduce_here(directory, inputs, error);
    return leave_to_user(directory, inputs, options->epilog, error);
}
