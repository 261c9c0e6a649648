/* What Slurm and the other launchers say: `listing` and `resources` are squeue's answers about
 * job 12, `records` is sacctmgr's and scontrol's, and `environment` has a task's variables, one on
 * each line. */
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <unistd.h>

#include "pipeline/session/launcher.h"
#include "pipeline/session/memory_policy.h"
#include "pipeline/slurm/job_request.h"

static bool is_file_name(const char *name)
{
    return *name && !strchr(name, '/') && g_utf8_validate(name, -1, NULL);
}

static void check_launch(void)
{
    g_autofree char *lines = case_read("environment", NULL);
    g_auto(GStrv) variables = g_strsplit(lines, "\n", -1);
    struct settings settings = {.out_dir = "%x/%j.%s-%A_%a%%", .local_size = UINT64_MAX};
    struct launch launch;
    char **own = environ;
    environ = variables;
    launch_describe(&launch, &settings, "/bin/app");
    memory_policy_apply(&settings);
    environ = own;
    const struct run *run = &launch.run;
    g_assert(launch.rank < run->rank_count && run->local_count && settings.local_size);
    g_assert(is_file_name(run->name) && is_file_name(run->node));
    g_assert(*run->key && !strchr(run->key, '\n'));
    g_assert(!*run->result || *run->result == '/');
}

static void check_request(const struct slurm_job *job)
{
    g_autofree char *resources = case_read("resources", NULL),
                    *records = case_read("records", NULL);
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    job_request_derive(argv, job, 1, &(struct job_facts){resources, records, records, records},
                       NULL);
    for (unsigned i = 0; i < argv->len; i++)
        g_assert(g_str_has_prefix(argv->pdata[i], "--"));
}

bool fuzz_slurm(void)
{
    check_launch();
    g_autofree char *listing = case_read("listing", NULL);
    g_autoptr(SlurmJob) job = slurm_job_in(listing, "12");
    /* The array's id becomes part of a folder's name. */
    g_assert(!job || (g_str_equal(job->id, "12") && job->node_count && is_file_name(job->array)));
    if (job)
        check_request(job);
    return job;
}
