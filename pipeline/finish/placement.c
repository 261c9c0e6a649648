#include "pipeline/finish/placement.h"

#include "common/files/paths.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "common/util/text.h"
#include "pipeline/slurm/deferred_job.h"
#include "pipeline/slurm/job_request.h"
#include "pipeline/slurm/slurm.h"
#include "prof/reduce.h"

/* A result is small, and may be reduced on any host, up to both of these limits. Node files of this
 * size take two cores about ten seconds and less than 1 GiB. Call paths are limited too, as one in
 * a recursion can take less than a byte in a file but 100 in memory. */
#define MAX_SMALL_BYTES (UINT64_C(256) << 20)
#define MAX_SMALL_PATHS (UINT64_C(32) << 20)
/* A dependent job asks for a node for each so many bytes. */
#define BYTES_PER_NODE (UINT64_C(2) << 30)

/* What the first readable node file says of the run. */
struct run_facts {
    struct settings settings;
    char job[32]; /* its Slurm job, or "" */
    bool is_small;
};

static void open_first_node(struct input_node *node, const char *directory, const GArray *inputs)
{
    for (uint32_t i = 0; i < inputs->len && !node->tables; i++) {
        input_node_clear(node);
        input_node_open(node, directory, g_array_index(inputs, struct input, i).file, NULL);
    }
}

static bool is_small(const GArray *inputs, const struct input_node *first)
{
    uint64_t paths = first->tables ? (uint64_t)first->tables->context_count * inputs->len : 0;
    return inputs_size(inputs) <= MAX_SMALL_BYTES && paths <= MAX_SMALL_PATHS;
}

static bool find_facts(struct run_facts *facts, const char *directory, const GArray *inputs,
                       const struct finish_options *options, struct error *error)
{
    AUTO_INPUT_NODE node = {0};
    open_first_node(&node, directory, inputs);
    facts->is_small = is_small(inputs, &node);
    const struct node_info *info = node.tables ? &node.tables->info : NULL;
    if (!prof_load_settings(&facts->settings, info ? info->spec : NULL, error))
        return false;
    /* The run's setting `reduce` applies to its epilog only. */
    if (!options->epilog)
        facts->settings.reduce = REDUCE_AUTO;
    if (options->place && !settings_set(&facts->settings, "reduce", options->place, error))
        return false;

    bool own_job = options->epilog && info && g_str_equal(info->launcher, "slurm");
    const char *job = own_job ? info->job : g_getenv("SLURM_JOB_ID");
    g_strlcpy(facts->job, job ? job : "", sizeof facts->job);
    return true;
}

static enum placement_outcome reduce_here(const char *directory, const GArray *inputs,
                                          struct error *error)
{
    return prof_reduce(&(struct reduction){directory, inputs, NULL, SINGLE_WORKER}, error)
               ? PLACEMENT_DONE
               : PLACEMENT_FAILED;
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
    uint64_t nodes = MIN(1 + inputs_size(inputs) / BYTES_PER_NODE, JOB_REQUEST_MAX_NODES);
    struct error failed = {0};
    if (!deferred_job_enqueue(job, directory, MIN(nodes, job->node_count), &failed)) {
        message_print("%s", failed.message);
        return false;
    }
    g_autofree char *shown = path_for_message(directory);
    message_print("the measurements are in %s/; the job " DEFERRED_JOB_NAME "%s will finish them",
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
static enum placement_outcome leave_to_user(const char *directory, const GArray *inputs,
                                            bool is_epilog, struct error *error)
{
    struct error failed = {0};
    fail_too_large(directory, inputs, is_epilog ? &failed : error);
    if (is_epilog)
        message_print("%s", failed.message);
    return is_epilog ? PLACEMENT_DEFERRED : PLACEMENT_FAILED;
}

bool placement_allows_reading(const char *directory, const GArray *inputs, struct error *error)
{
    AUTO_INPUT_NODE node = {0};
    open_first_node(&node, directory, inputs);
    return is_small(inputs, &node) || !slurm_is_login_node() ||
           fail_too_large(directory, inputs, error);
}

enum placement_outcome placement_reduce(const char *directory, const GArray *inputs,
                                        const struct finish_options *options, struct error *error)
{
    struct run_facts facts;
    if (!find_facts(&facts, directory, inputs, options, error))
        return PLACEMENT_FAILED;
    const struct settings *settings = &facts.settings;
    bool small = facts.is_small;
    if (settings->reduce == REDUCE_HERE || (settings->reduce == REDUCE_AUTO && small))
        return reduce_here(directory, inputs, error);

    g_autoptr(SlurmJob) job = slurm_job_find(facts.job);
    bool wants_job = settings->reduce == REDUCE_JOB;
    bool may_reduce_here = small || slurm_is_in_task();
    if (job && job->running && settings->allow_steps && !wants_job) {
        if (reduce_in_step(directory, inputs, job, options->worker_threads, may_reduce_here))
            return PLACEMENT_DONE;
        if (may_reduce_here)
            return reduce_here(directory, inputs, error);
    }
    if (job && settings->allow_jobs && (options->epilog || wants_job || !may_reduce_here) &&
        reduce_in_job(directory, inputs, job))
        return PLACEMENT_DEFERRED;
    /* Whoever types a plain `finish` outside any job wants it to run on this host. */
    bool is_asked_for_here = !*facts.job && settings->reduce == REDUCE_AUTO;
    if (small || (!options->epilog && (may_reduce_here || is_asked_for_here)))
        return reduce_here(directory, inputs, error);
    return leave_to_user(directory, inputs, options->epilog, error);
}
