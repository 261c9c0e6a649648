#include "pipeline/supervisor/epilog.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/format/layout.h"
#include "common/format/nodefile_format.h"
#include "common/launch/helper_environment.h"
#include "common/util/clock.h"
#include "common/util/install.h"
#include "common/util/mapping.h"
#include "common/util/message.h"
#include "common/util/system.h"
#include "pipeline/session/result_dir.h"
#include "pipeline/supervisor/signal_relay.h"

static const uint64_t COLLECT_TIMEOUT = 30 * SECOND, WRITER_TIMEOUT = 1500 * MILLISECOND;

static bool is_sealed(int directory_fd, const char *name)
{
    AUTO_FD fd = system_open(directory_fd, name, O_RDONLY, 0);
    struct mapping *mapping = mapping_open(fd, name, MAPPING_LOG);
    if (!mapping)
        return false;
    struct block_file blocks = {0};
    bool sealed =
        block_file_open(&blocks, mapping->data, mapping->size, NODE_FILE_KIND, name, NULL) &&
        blocks.sealed;
    block_file_close(&blocks);
    mapping_close(mapping);
    return sealed;
}

/* Lists the nodes whose file is not final, and returns how many nodes have a file. */
static unsigned list_unfinished(const char *result, struct buffer *names)
{
    char path[PATH_MAX];
    unsigned count = 0;
    AUTO_DIR *listing = opendir(TEXT_FORMAT(path, "%s/" RESULT_NODES, result));
    for (const char *name; (name = system_next_entry(listing));) {
        const char *suffix = strrchr(name, '.');
        if (!suffix || strcmp(suffix, BLOCK_FILE_SUFFIX) != 0)
            continue;
        count++;
        if (!is_sealed(dirfd(listing), name)) {
            buffer_put(names, ",", names->size ? 1 : 0);
            buffer_put(names, name, suffix - name);
        }
    }
    return count;
}

static void exec_collecting_step(const struct run *run, const char *local_dir, const char *nodes)
{
    char command[PATH_MAX], **environment = helper_environment(HELPER_SLURM, environ);
    const char *arguments[] = {"srun",
                               "--jobid",
                               run->job,
                               "--overlap",
                               "--immediate=10",
                               "--job-name=profile-hpc",
                               "--ntasks-per-node=1",
                               "--nodelist",
                               nodes,
                               "--cpu-bind=none",
                               "--mpi=none",
                               "--chdir=/",
                               installed_path(command, INSTALLED_COMMAND, NULL),
                               "collect",
                               "--local-dir",
                               local_dir,
                               "--",
                               run->key,
                               NULL};
    if (environment)
        execvpe("srun", (char **)arguments, environment);
    dprintf(STDERR_FILENO, "cannot start srun: %m");
}

/* False if it fails, or does not end in time. Reading the messages as they come also shows the
 * watchdog that this process is not stuck. */
static bool await_step(pid_t srun, int messages, char *text, size_t size)
{
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + COLLECT_TIMEOUT;
    for (int status = 0;; system_sleep(10 * MILLISECOND)) {
        bool has_ended = waitpid(srun, &status, WNOHANG) != 0;
        ssize_t length = pread(messages, text, size - 1, 0);
        text[length < 0 ? 0 : length] = 0;
        if (has_ended)
            return status == 0;
        if (clock_read(CLOCK_MONOTONIC) > deadline) {
            kill(srun, SIGTERM);
            return false;
        }
    }
}

static void collect_from_nodes(const struct run *run, const char *local_dir, const char *nodes)
{
    AUTO_FD messages = memfd_create("messages", MFD_CLOEXEC);
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        fork_die_with_parent(parent);
        dup2(messages, STDERR_FILENO);
        system_close_fds_except((int[]){STDERR_FILENO}, 1);
        exec_collecting_step(run, local_dir, nodes);
        _exit(EXIT_FAILURE);
    }
    char srun_error[1024] = "";
    if (child > 0 && await_step(child, messages, srun_error, sizeof srun_error))
        return;
    *strchrnul(srun_error, '\n') = 0;
    message_print("cannot fetch the last measurements from %.200s: %s", nodes,
                  *srun_error ? srun_error : "srun did not start or did not end");
}

/* Has `collect` run on the nodes whose file is not final, if a step can still be started. Otherwise
 * waits a moment, since under proctrack/pgid a writer outlives a killed step. */
static void complete_node_files(const struct run *run, const struct settings *settings,
                                const char *result, unsigned node_count, bool is_allocated)
{
    AUTO_BUFFER names = {0};
    bool are_all_named, can_fetch = is_allocated && settings->allow_steps;
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + WRITER_TIMEOUT;
    for (;;) {
        names.size = 0;
        are_all_named = list_unfinished(result, &names) >= node_count;
        if (are_all_named && !names.size)
            return;
        if (can_fetch || clock_read(CLOCK_MONOTONIC) > deadline)
            break;
        system_sleep(100 * MILLISECOND);
    }
    buffer_put_string(&names, "");
    const char *nodes = are_all_named ? (char *)names.data : getenv("SLURM_JOB_NODELIST");
    if (can_fetch && nodes)
        collect_from_nodes(run, settings->local_dir, nodes);
}

bool epilog_run(const struct run *run, const struct settings *settings, unsigned node_count,
                bool is_allocated)
{
    char result[PATH_MAX], command[PATH_MAX], nodes[16];
    if (!result_dir_find(run, result))
        return false;
    complete_node_files(run, settings, result, node_count, is_allocated);
    if (settings->measure_only)
        return true;
    execl(installed_path(command, INSTALLED_COMMAND, NULL), PACKAGE, "finish", "--epilog",
          "--nodes", TEXT_FORMAT(nodes, "%u", node_count), result, NULL);
    message_print("cannot start %s: %m; run `profile-hpc finish %s`", command, result);
    return true;
}
