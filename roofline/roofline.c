#include "roofline/roofline.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "pipeline/finish/finish.h"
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
    static const char *const sizes[] = {"SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "FLUX_JOB_SIZE"};
    bool is_misplaced = strcmp(basename(job->program[0]), "srun") == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        is_misplaced |= g_ascii_strtoull(g_getenv(sizes[i]) ?: "", NULL, 10) > 1;
    if (is_misplaced)
        return error_set(error, EINVAL,
                         "roofline is started once, not for each rank, and starts the ranks "
                         "itself: `profile-hpc roofline --launcher 'srun -n 4' PROGRAM`");
    const char *first = job->launcher ? job->launcher[0] : job->program[0];
    g_autofree char *found = g_find_program_in_path(first);
    if (!found)
        return error_set(error, ENOENT, "cannot run %s: there is no such program", first);
    g_autofree char *valgrind = g_find_program_in_path("valgrind");
    return !counts || valgrind ||
           error_set(error, ENOTSUP,
                     "cannot count operations: that needs hardware counters or Valgrind; "
                     "install valgrind, or load its module");
}

/* `run` would pick a free name too, but would not tell us which. */
static char *free_name(const char *output, const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    g_autofree char *usual = g_strdup_printf(RESULT_PREFIX "%s-roofline", name);
    g_autofree char *wanted = g_canonicalize_filename(output ?: usual, NULL);
    for (unsigned number = 1;; number++) {
        g_autofree char *path =
            number == 1 ? g_strdup(wanted) : g_strdup_printf("%s-%u", wanted, number);
        g_autofree char *archive = g_strconcat(path, ARCHIVE_SUFFIX, NULL);
        g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
        bool is_free = listing ? !g_dir_read_name(listing) : !g_file_test(path, G_FILE_TEST_EXISTS);
        if (is_free && !g_file_test(archive, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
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
    return run_counted(job, folder, last_cache, error) ? counts_of_loops(db, folder, error) : NULL;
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
    if (!check_start(job, counts, error))
        return false;
    if (counts)
        message_print(
            "%s will run twice: to be timed, and then many times slower, without its output, to be "
            "counted%s",
            program,
            lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 ? "; only input from a file reaches both runs"
                                                 : "");
    g_autofree char *result = free_name(job->output, program);
    if (!run_timed(job, result, !counts, status, error))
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
