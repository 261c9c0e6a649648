#include "roofline/roofline.h"

#include <string.h>
#include <unistd.h>

#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "common/util/program_file.h"
#include "pipeline/finish/finish.h"
#include "pipeline/session/launcher.h"
#include "pipeline/session/result_dir.h"
#include "prof/reduce.h"
#include "roofline/counts.h"
#include "roofline/file.h"
#include "roofline/runs.h"

static bool can_sample_instructions(void)
{
    struct event event;
    return event_parse(&event, INSTRUCTIONS_NAME, HIGHEST_RATE, NULL) &&
           event_probe(&event, &(struct error){0});
}

static bool check_start(const struct roofline_job *job, bool counts, struct error *error)
{
    /* The tasks that srun starts are not its children, so they could not be counted. */
    if (launcher_rank_count() > 1 || g_strcmp0(launcher_of_command(job->program[0]), "slurm") == 0)
        return error_set(error, EINVAL,
                         "roofline is started once, not for each rank, and starts the ranks "
                         "itself: `profile-hpc roofline --launcher 'srun -n 4' PROGRAM`");
    const char *first = job->launcher ? job->launcher[0] : job->program[0];
    char path[PATH_MAX];
    if (!program_file_find(first, path))
        return error_set(error, ENOENT, "cannot run %s: there is no such program", first);
    return !counts || program_file_find("valgrind", path) ||
           error_set(error, ENOTSUP,
                     "cannot count operations: that needs hardware counters or Valgrind; "
                     "install valgrind, or load its module");
}

static json_t *count_loops(const struct roofline_job *job, const char *result, uint64_t last_cache,
                           struct error *error)
{
    g_autoptr(Database) db = database_open_without_manifest(result, error);
    AUTO_ATOMIC_FILE scratch = {0};
    if (!db || !result_make_scratch(result, &scratch, error))
        return NULL;
    message_print("counting operations under Valgrind");
    const char *folder = scratch.temporary;
    return runs_count(job, folder, last_cache, error) ? counts_of_loops(db, folder, error) : NULL;
}

/* A counting run that fails leaves the profile, and the reason in the view. */
static bool add_counts(const struct roofline_job *job, const char *result, struct error *error)
{
    g_autoptr(GArray) inputs = inputs_list(result, error);
    if (!inputs || !prof_reduce(&(struct reduction){result, inputs, NULL, SINGLE_WORKER}, error))
        return false;
    struct error failed = {0};
    json_auto_t *file = roofline_load(result);
    json_t *loops =
        count_loops(job, result, json_integer_value(json_object_get(file, "cache_share")), &failed);
    if (loops) {
        json_object_set_new(file, "loops", loops);
    } else {
        error_prefix(&failed, "no operations were counted: ");
        roofline_add_note(file, failed.message);
    }
    return roofline_publish(file, result, error);
}

bool roofline_make(const struct roofline_job *job, int *status, struct error *error)
{
    const char *program = job->program[0];
    bool counts = job->always_counts || !can_sample_instructions();
    char result[PATH_MAX];
    g_autofree char *default_name = g_strdup_printf(RESULT_PREFIX "%s-roofline", basename(program));
    if (!check_start(job, counts, error) ||
        !result_dir_predict(job->output, default_name, result, error))
        return false;
    if (counts)
        message_print(
            "%s will run twice: to be timed, and then many times slower, without its output, to be "
            "counted%s",
            program,
            lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 ? "; only input from a file reaches both runs"
                                                 : "");
    if (!runs_time(job, result, !counts, status, error))
        return false;
    g_autofree char *nodes = g_build_filename(result, RESULT_NODES, NULL);
    if (!g_file_test(nodes, G_FILE_TEST_EXISTS))
        return error_set(error, ENODATA, "%s was not measured, so there is no roofline", program);
    if (counts && *status != 0)
        message_print(
            "%s failed or was interrupted, so it is not run again, and no loop has a point",
            program);
    else if (counts && !add_counts(job, result, error))
        return false;
    return finish_result(result, &(struct finish_options){.ended = true, .place = "here"}, error);
}
