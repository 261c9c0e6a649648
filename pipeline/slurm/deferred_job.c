#include "pipeline/slurm/deferred_job.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files/error_glib.h"
#include "common/util/install.h"
#include "common/util/message.h"
#include "common/util/system.h"
#include "pipeline/slurm/job_request.h"
#include "pipeline/slurm/slurm_command.h"

#define QUEUE_PREFIX ".profile-hpc-queue-"

static bool submit(const struct slurm_job *job, const char *queue, unsigned node_count,
                   struct error *error)
{
    char command[PATH_MAX];
    g_autofree char *program = g_shell_quote(installed_path(command, INSTALLED_COMMAND, NULL));
    g_autofree char *quoted = g_shell_quote(queue), *folder = g_path_get_dirname(queue);
    g_autofree char *script = g_strdup_printf("exec %s finish --queue %s", program, quoted);

    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(argv, g_strdup("sbatch"));
    if (!job_request_add(argv, job, node_count, error))
        return false;
    g_ptr_array_add(argv, g_strconcat("--job-name=" DEFERRED_JOB_NAME, job->array, NULL));
    g_ptr_array_add(argv, g_strconcat("--dependency=afterany:", job->array, NULL));
    g_ptr_array_add(argv, g_strconcat("--chdir=", folder, NULL));
    g_ptr_array_add(argv, g_strdup("--output=%x.out"));
    g_ptr_array_add(argv, g_strdup("--open-mode=append"));
    g_ptr_array_add(argv, g_strconcat("--wrap=", script, NULL));
    g_ptr_array_add(argv, NULL);
    g_autofree char *output =
        slurm_command_run((const char *const *)argv->pdata, SLURM_COMMAND_TIMEOUT, error);
    return output;
}

/* In a directory that others can write, the folder could be somebody else's. */
static bool is_own_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

bool deferred_job_enqueue(const struct slurm_job *job, const char *directory, unsigned node_count,
                          struct error *error)
{
    g_autofree char *real = realpath(directory, NULL);
    if (!real)
        return error_set_errno(error, "cannot find %s", directory);
    g_autofree char *home =
        access(job->directory, W_OK) == 0 ? g_strdup(job->directory) : g_path_get_dirname(real);
    g_autofree char *queue = g_strconcat(home, "/" QUEUE_PREFIX, job->array, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, real, -1);
    g_autofree char *link = g_build_filename(queue, name, NULL);

    bool first = mkdir(queue, 0700) == 0;
    if (!(first || (errno == EEXIST && is_own_folder(queue))) ||
        (symlink(real, link) != 0 && errno != EEXIST))
        return error_set_errno(error, "cannot write in %s", queue);
    if (!first || submit(job, queue, node_count, error))
        return true;
    system_remove_tree(queue);
    return false;
}

/* Returns how many results it has visited. */
static unsigned visit_links(const char *queue, GDir *links, deferred_job_visitor *visit, void *data)
{
    unsigned count = 0;
    g_dir_rewind(links);
    for (const char *name; (name = g_dir_read_name(links));) {
        g_autofree char *link = g_build_filename(queue, name, NULL);
        g_autofree char *directory = g_file_read_link(link, NULL);
        if (directory) {
            visit(directory, data);
            count += unlink(link) == 0;
        }
    }
    return count;
}

bool deferred_job_drain(const char *queue, deferred_job_visitor *visit, void *data,
                        struct error *error)
{
    g_autofree char *base = g_path_get_basename(queue);
    if (!g_str_has_prefix(base, QUEUE_PREFIX))
        return error_set(error, EINVAL, "%s is no queue of results", queue);
    if (access(queue, F_OK) != 0 && errno == ENOENT) {
        message_print("no results are waiting in %s", queue);
        return true;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) links = g_dir_open(queue, 0, &cause);
    if (!links)
        return error_from_glib(error, cause);
    /* A result that is queued meanwhile submits no job of its own, so repeat until the queue is
     * empty. */
    while (visit_links(queue, links, visit, data) > 0)
        continue;
    rmdir(queue);
    return true;
}
