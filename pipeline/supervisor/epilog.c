#include "pipeline/supervisor/epilog.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/install.h"
#include "common/layout.h"
#include "common/nodefile_format.h"
#include "pipeline/supervisor/destination.h"
#include "pipeline/supervisor/relay.h"
#include "pipeline/supervisor/system.h"

static const uint64_t COLLECT_PATIENCE = 30 * SECOND;

static bool is_sealed(int folder, const char *name)
{
    AUTO_FILE file = open_file(folder, name, O_RDONLY, 0);
    off_t size = lseek(file, 0, SEEK_END);
    void *data = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    if (data == MAP_FAILED)
        return false;
    struct block_file blocks = {0};
    bool sealed = block_file_open(&blocks, data, size, NODE_FILE_KIND, name, NULL) && blocks.sealed;
    block_file_close(&blocks);
    munmap(data, size);
    return sealed;
}

static bool has_every_final_file(const char *result, unsigned node_count)
{
    char path[PATH_MAX];
    unsigned count = 0;
    AUTO_LISTING *listing = opendir(PRINT_TO(path, "%s/" RESULT_NODES, result));
    for (const char *name; (name = next_name(listing));) {
        if (name[0] == '.')
            continue;
        if (!is_sealed(dirfd(listing), name))
            return false;
        count++;
    }
    return count >= node_count;
}

/* The step's own options are in this environment, and would shape the new step too. */
static void exec_collecting_step(const struct run *run, const char *local_dir, unsigned node_count)
{
    char command[PATH_MAX], nodes[16], configuration[PATH_MAX + 16];
    const char *node_list = getenv("SLURM_STEP_NODELIST"), *file = getenv("SLURM_CONF");
    char *environment[] = {file ? PRINT_TO(configuration, "SLURM_CONF=%s", file) : NULL, NULL};
    PRINT_TO(nodes, "%u", node_count);
    const char *arguments[] = {"srun",
                               "--jobid",
                               run->job,
                               "--overlap",
                               "--immediate=10",
                               "--job-name=profile-hpc",
                               "--nodes",
                               nodes,
                               "--ntasks",
                               nodes,
                               "--nodelist",
                               node_list,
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
    /* A job that is ending has no more steps. `finish` will say what is missing. */
    close_files_except(NULL, 0);
    if (node_list)
        execvpe("srun", (char **)arguments, environment);
}

static void collect_from_nodes(const struct run *run, const char *local_dir, unsigned node_count)
{
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        relay_follow_parent(parent);
        exec_collecting_step(run, local_dir, node_count);
        _exit(EXIT_FAILURE);
    }
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + COLLECT_PATIENCE;
    while (child > 0 && waitpid(child, NULL, WNOHANG) == 0) {
        if (clock_read(CLOCK_MONOTONIC) > deadline) {
            kill(child, SIGTERM);
            return;
        }
        pause_for(10 * MILLISECOND);
    }
}

void epilog_run(const struct run *run, const struct settings *settings, unsigned node_count,
                bool is_allocated)
{
    char result[PATH_MAX], tools[PATH_MAX], nodes[16];
    if (!destination_find(run, result))
        return;
    if (is_allocated && settings->allow_steps && !has_every_final_file(result, node_count))
        collect_from_nodes(run, settings->local_dir, node_count);
    if (settings->measure_only)
        return;
    execl(installed_path(tools, INSTALLED_LIBEXEC, "profile-hpc-tools"), "profile-hpc", "finish",
          "--epilog", "--nodes", PRINT_TO(nodes, "%u", node_count), result, NULL);
    say("cannot start %s: %m; run `profile-hpc finish %s`", tools, result);
}
