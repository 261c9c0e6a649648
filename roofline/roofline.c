#include "roofline/roofline.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "common/error.h"
#include "common/layout.h"
#include "common/roofline.h"
#include "pipeline/finish.h"
#include "prof/files.h"
#include "roofline/counts.h"
#include "roofline/roofs.h"
#include "roofline/runs.h"

static bool can_sample_instructions(void)
{
    struct event event;
    return event_parse(&event, "INSTRUCTIONS", HIGHEST_RATE, NULL) &&
           event_probe(&event, &(struct failure){0});
}

static bool check_start(const char *program, bool counts, GError **error)
{
    static const char *const sizes[] = {"SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "FLUX_JOB_SIZE"};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (g_ascii_strtoull(g_getenv(sizes[i]) ?: "", NULL, 10) > 1)
            return error_set(error, "roofline is started once, on one node, and not for each rank; "
                                    "use `profile-hpc roofline -- mpirun ...`");
    g_autofree char *found = g_find_program_in_path(program);
    if (!found)
        return error_set(error, "cannot run %s: there is no such program", program);
    g_autofree char *valgrind = g_find_program_in_path("valgrind");
    return !counts || valgrind ||
           error_set(error, "cannot count operations: that needs hardware counters or Valgrind; "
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

/* Helper threads, which use far less time than the busiest, do not compete for the roofs. */
static unsigned working_threads(struct database *db)
{
    const uint64_t *times = database_stream_totals(db, 0, NULL);
    uint64_t most = 0;
    unsigned count = 0;
    for (uint32_t i = 0; times && i < db->stream_count; i++)
        most = MAX(most, times[i]);
    for (uint32_t i = 0; times && i < db->stream_count; i++)
        count += times[i] > most / 4;
    return CLAMP(count, 1, (unsigned)CPU_COUNT(given_cpus()));
}

static void remove_folder(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

static json_t *count_loops(char **program, const struct database *db, GError **error)
{
    g_autofree char *folder = temporary_folder(result_path(db->result), error);
    if (!folder)
        return NULL;
    say("counting operations under Valgrind");
    json_t *loops = run_counted(program, folder, error) ? counts_of_loops(db, folder, error) : NULL;
    remove_folder(folder);
    return loops;
}

static void add_note(GString *note, const char *sentence)
{
    say("%s", sentence);
    g_string_append_printf(note, "%s%c%s.", note->len ? " " : "", g_ascii_toupper(*sentence),
                           sentence + 1);
}

static bool write_roofline(char **program, struct database *db, bool counts, bool measures_roofs,
                           GError **error)
{
    g_autoptr(GString) note = g_string_new(NULL);
    const json_t *node = json_array_get(json_object_get(db->manifest, "nodes"), 0);
    const char *processor = json_string_value(json_object_get(node, "processor")) ?: "";
    unsigned threads = working_threads(db);
    bool was_busy;
    json_t *roofs = roofs_get(processor, threads, given_cpus(), measures_roofs, &was_busy);
    if (was_busy)
        add_note(note, "the node was busy while its roofs were measured, so they may be too low");

    g_autoptr(GError) failed = NULL;
    json_t *loops = counts ? count_loops(program, db, &failed) : NULL;
    if (failed) {
        g_prefix_error(&failed, "no operations were counted: ");
        add_note(note, failed->message);
    }
    json_auto_t *file = json_pack("{si ss si so so ss}", "format_version", FORMAT_VERSION,
                                  "processor", processor, "threads", threads, "roofs", roofs,
                                  "loops", loops ?: json_array(), "note", note->str);
    g_autofree char *text = json_dumps(file, JSON_INDENT(1));
    return text ? publish_file(result_path(db->result), RESULT_ROOFLINE, text, strlen(text), error)
                : error_set(error, "cannot encode " RESULT_ROOFLINE);
}

bool roofline_make(char **program, const struct roofline_options *options, int *status,
                   GError **error)
{
    bool counts = options->always_counts || !can_sample_instructions();
    if (!check_start(program[0], counts, error))
        return false;
    if (counts)
        say("%s will run twice: to be timed, and then many times slower, without its output, to be "
            "counted%s",
            program[0],
            lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 ? "; only input from a file reaches both runs"
                                                 : "");
    g_autofree char *result = free_name(options->output, program[0]);
    if (!run_timed(program, result, !counts, status, error) ||
        !finish_result(result, &(struct finish_options){.place = "here", .quiet = true}, error))
        return false;

    g_autoptr(Database) db = database_open(result, error);
    if (!db)
        return false;
    if (*status != 0 && counts) {
        say("%s failed, so it is not run again, and there is no roofline", program[0]);
    } else {
        if (!write_roofline(program, db, counts, options->measures_roofs, error))
            return false;
        /* Without its page the snapshot is made again, now with the roofline. */
        g_autofree char *page = g_build_filename(result, RESULT_PAGE, NULL);
        g_autofree char *shown = shown_path(result);
        g_unlink(page);
        say("see `profile-hpc report %s --view roofline`", shown);
    }
    return finish_result(result, &(struct finish_options){.place = "here"}, error);
}
