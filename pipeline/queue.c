#include "pipeline/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/error.h"
#include "common/install.h"
#include "common/output.h"

#define QUEUE_PREFIX ".profile-hpc-queue-"
#define TIME_LIMIT "120" /* minutes; a partition that allows less gives what it has */
enum { MOST_CPUS = 8 };

static void add_option(GPtrArray *argv, const char *option, const char *value)
{
    if (*value)
        g_ptr_array_add(argv, g_strconcat(option, value, NULL));
}

static bool submit(const struct slurm_job *job, const char *queue, unsigned node_count,
                   GError **error)
{
    char command[PATH_MAX];
    g_autofree char *program = g_shell_quote(installed_path(command, INSTALLED_COMMAND, NULL));
    g_autofree char *quoted = g_shell_quote(queue), *folder = g_path_get_dirname(queue);
    g_autofree char *script = g_strdup_printf("exec %s finish --queue %s", program, quoted);
    g_autofree char *nodes = g_strdup_printf("1-%u", node_count);
    /* No more than the job had, so that the partition has such nodes. */
    g_autofree char *cpus =
        g_strdup_printf("%u", CLAMP(job->cpu_count / job->node_count, 1, MOST_CPUS));

    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    add_option(argv, "", "sbatch");
    add_option(argv, "--job-name=" QUEUE_JOB_NAME, job->array);
    add_option(argv, "--dependency=afterany:", job->array);
    add_option(argv, "--account=", job->account);
    add_option(argv, "--partition=", job->partition);
    add_option(argv, "--qos=", job->qos);
    add_option(argv, "--nodes=", nodes);
    add_option(argv, "--ntasks-per-node=", "1");
    add_option(argv, "--cpus-per-task=", cpus);
    add_option(argv, "--time=", TIME_LIMIT);
    add_option(argv, "--time-min=", "5");
    add_option(argv, "--chdir=", folder);
    add_option(argv, "--output=", "%x.out");
    add_option(argv, "--open-mode=", "append");
    add_option(argv, "--wrap=", script);
    g_ptr_array_add(argv, NULL);
    g_autofree char *output = slurm_run((const char *const *)argv->pdata, error);
    return output;
}

/* In a directory that others can write, the folder could be somebody else's. */
static bool is_own_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

bool queue_result(const struct slurm_job *job, const char *directory, unsigned node_count,
                  GError **error)
{
    g_autofree char *real = realpath(directory, NULL);
    if (!real)
        return error_set(error, "cannot find %s: %s", directory, g_strerror(errno));
    g_autofree char *home =
        access(job->directory, W_OK) == 0 ? g_strdup(job->directory) : g_path_get_dirname(real);
    g_autofree char *queue = g_strconcat(home, "/" QUEUE_PREFIX, job->array, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, real, -1);
    g_autofree char *link = g_build_filename(queue, name, NULL);

    bool first = mkdir(queue, 0700) == 0;
    if (!(first || (errno == EEXIST && is_own_folder(queue))) ||
        (symlink(real, link) != 0 && errno != EEXIST))
        return error_set(error, "cannot write in %s: %s", queue, g_strerror(errno));
    if (!first || submit(job, queue, node_count, error))
        return true;
    remove_all(queue);
    return false;
}

GPtrArray *queue_take(const char *queue, GError **error)
{
    g_autoptr(GDir) links = g_dir_open(queue, 0, error);
    g_autofree char *base = g_path_get_basename(queue);
    if (!links)
        return NULL;
    if (!g_str_has_prefix(base, QUEUE_PREFIX)) {
        error_set(error, "%s is no queue of results", queue);
        return NULL;
    }
    GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(links));) {
        g_autofree char *link = g_build_filename(queue, name, NULL);
        char *directory = g_file_read_link(link, NULL);
        if (directory) {
            g_ptr_array_add(directories, directory);
            unlink(link);
        }
    }
    rmdir(queue);
    return directories;
}
