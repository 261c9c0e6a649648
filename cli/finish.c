/* profile-hpc finish: the epilog. */
#include <omp.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/files/interrupt.h"
#include "common/files/paths.h"
#include "pipeline/finish/finish.h"
#include "pipeline/slurm/deferred_job.h"
#include "pipeline/slurm/slurm.h"

enum { EPILOG_THREADS = 8 }; /* it may be on a login node, which others use too */

/* The job's signal mask and OMP_NUM_THREADS were not meant for its epilog. */
static void reset_for_epilog(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_IGN);
    omp_set_num_threads(MIN(omp_get_num_procs(), EPILOG_THREADS));
}

static bool jobs_given;

static gboolean set_jobs(const char *option, const char *value, gpointer data, GError **error)
{
    jobs_given = true;
    return options_set_jobs(option, value, data, error);
}

static int finish_one(const char *typed, const struct finish_options *options)
{
    g_autofree char *directory = path_with_name(typed);
    struct error error = {0};
    interrupt_start(directory);
    bool ok = finish_result(directory, options, &error);
    slurm_await_step();
    interrupt_stop();
    return ok ? EXIT_SUCCESS : command_failed(&error);
}

struct queue_work {
    const struct finish_options *options;
    int status;
};

static void finish_queued(const char *directory, void *data)
{
    struct queue_work *work = data;
    work->status |= finish_one(directory, work->options);
}

static int finish_queue(const char *queue, const struct finish_options *options)
{
    struct error error = {0};
    struct queue_work work = {options, EXIT_SUCCESS};
    return deferred_job_drain(queue, finish_queued, &work, &error) ? work.status
                                                                   : command_failed(&error);
}

static int finish(int argc, char **argv)
{
    gboolean epilog = false, queue = false;
    g_autofree char *place = NULL;
    struct finish_options options = {0};
    const GOptionEntry entries[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_CALLBACK, (gpointer)set_jobs,
         "Use N threads, here or in each worker", "N"},
        {"reduce", 0, 0, G_OPTION_ARG_STRING, &place,
         "Inside a Slurm job, reduce here, in a step or in a job", "auto|here|step|job"},
        {"epilog", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &epilog, NULL, NULL},
        {"nodes", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &options.expected_nodes, NULL, NULL},
        {"queue", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &queue, NULL, NULL},
        {0},
    };
    const char *directory = options_parse(argc, argv, entries, "DIR", 1)[0];
    options.worker_threads = jobs_given ? omp_get_max_threads() : 0;
    options.epilog = epilog;
    options.ended = queue;
    options.place = place;
    if (epilog)
        reset_for_epilog();
    return queue ? finish_queue(directory, &options) : finish_one(directory, &options);
}
COMMAND("finish", finish, "Make the database and the snapshot, as far as they are not made yet");
