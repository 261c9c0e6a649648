/* profile-hpc-worker DIR FOLDER THREADS: one worker of a reduction, started by srun on each node.
 * It is a program of its own so that no command has to load PMIx. */
#include <omp.h>
#include <pmix.h>
#include <signal.h>
#include <stdlib.h>

#include "common/launch/helper_environment.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "pipeline/slurm/slurm.h"
#include "prof/reduce.h"

enum { MAX_THREADS = 32 }; /* more would only wait for each other to merge their nodes */

static bool pmix_check(pmix_status_t status, const char *action, struct error *error)
{
    return status == PMIX_SUCCESS ||
           error_set(error, EIO, "PMIx cannot %s: %s", action, PMIx_Error_string(status));
}

/* Nothing is exchanged, but without collecting data Slurm's fence may return at once. */
static bool barrier(struct error *error)
{
    pmix_info_t collect;
    bool yes = true;
    PMIX_INFO_LOAD(&collect, PMIX_COLLECT_DATA, &yes, PMIX_BOOL);
    return pmix_check(PMIx_Fence(NULL, 0, &collect, 1), "gather the workers", error);
}

static bool join_workers(struct worker_group *workers, struct error *error)
{
    pmix_proc_t process;
    pmix_value_t *size;
    if (!pmix_check(PMIx_Init(&process, NULL, 0), "start", error))
        return false;
    workers->index = process.rank;
    process.rank = PMIX_RANK_WILDCARD;
    if (!pmix_check(PMIx_Get(&process, PMIX_JOB_SIZE, NULL, 0, &size), "count the workers", error))
        return false;
    workers->count = size->data.uint32;
    PMIX_VALUE_RELEASE(size);
    return true;
}

static bool work(const char *directory, const char *folder, struct error *error)
{
    struct worker_group workers = {.folder = folder, .barrier = barrier};
    AUTO_BUFFER list = {0};
    if (!join_workers(&workers, error) ||
        !workers_read_arrays(&workers, INPUTS_FILE, 0, (struct buffer *[]){&list}, 1, error))
        return false;
    if (workers.index == 0)
        g_printerr(WORKERS_STARTED);
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(struct input));
    g_array_append_vals(inputs, list.data, list.size / sizeof(struct input));
    if (!prof_reduce(&(struct reduction){directory, inputs, NULL, workers}, error))
        return false;
    if (workers.index == 0)
        g_printerr(WORKERS_DONE);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        message_print("only `profile-hpc finish` starts this program");
        return EXIT_FAILURE;
    }
    helper_environment_disable_debuginfod();
    signal(SIGXFSZ, SIG_IGN);
    int threads = (int)strtol(argv[3], NULL, 10);
    omp_set_num_threads(threads > 0 ? threads : MIN(omp_get_num_procs(), MAX_THREADS));
    struct error error = {0};
    if (!work(argv[1], argv[2], &error)) {
        /* srun then ends the others, and finish quotes this line. */
        g_printerr("%s\n", error.message);
        return EXIT_FAILURE;
    }
    PMIx_Finalize(NULL, 0);
    return EXIT_SUCCESS;
}
