#include "pipeline/finish/finish.h"

#include "common/files/paths.h"
#include "common/files/result.h"
#include "common/format/roofline.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "common/util/message.h"
#include "common/util/progress.h"
#include "exchange/common/export.h"
#include "pipeline/finish/pack.h"
#include "pipeline/finish/placement.h"
#include "pipeline/finish/preview.h"
#include "prof/manifest.h"
#include "prof/reduce.h"

enum {
    LATE_FILE_MS = 2000, /* later ones are taken in by the next command that reads the result */
    POLL_MS = 100,
    MAX_ROUNDS = 3,
    WARNINGS_SHOWN = 3,
};

static GArray *await_inputs(const char *directory, int expected, struct error *error)
{
    for (int waited = 0; expected > 0 && waited < LATE_FILE_MS; waited += POLL_MS) {
        g_autoptr(GArray) inputs = inputs_list(directory, NULL);
        if (inputs && inputs->len >= (unsigned)expected)
            return g_steal_pointer(&inputs);
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return inputs_list(directory, error);
}

static bool inputs_are(const char *directory, uint64_t fingerprint)
{
    g_autoptr(GArray) inputs = inputs_list(directory, NULL);
    return !inputs || inputs_fingerprint(inputs) == fingerprint;
}

/* With `retry`, a node file that could not be read is a reason to reduce again. */
static bool serves(const struct database *db, const GArray *inputs, bool retry)
{
    return !inputs || inputs_find_missing(inputs, db) ||
           (db->run.inputs == inputs_fingerprint(inputs) &&
            !(retry && db->node_count < inputs->len));
}

bool database_is_current(const struct database *db)
{
    g_autoptr(GArray) inputs = inputs_list(result_path(db->result), NULL);
    return serves(db, inputs, false);
}

/* NULL if there is more to do. */
static struct database *open_if_done(const char *directory)
{
    g_autoptr(Database) db = database_open(directory, NULL);
    g_autoptr(GArray) inputs = db ? inputs_list(directory, NULL) : NULL;
    bool done =
        db && !result_is_archive(db->result) && manifest_is_current(db) && serves(db, inputs, true);
    return done ? g_steal_pointer(&db) : NULL;
}

/* Leaves `*db` NULL if the work went elsewhere. */
static bool make_database(const char *directory, const struct finish_options *options,
                          struct database **db, struct error *error)
{
    for (int round = 1;; round++) {
        mapping_begin();
        g_autoptr(GArray) inputs =
            await_inputs(directory, round == 1 ? options->expected_nodes : 0, error);
        if (!inputs)
            return false;
        uint64_t fingerprint = inputs_fingerprint(inputs);
        g_autoptr(Database) earlier = NULL;
        if (!database_open_to_replace(directory, &earlier, error))
            return false;
        bool is_made = earlier && serves(earlier, inputs, true);
        g_clear_pointer(&earlier, database_close);
        struct error failed = {0};
        enum placed placed =
            is_made ? PLACED_DONE : reduce_somewhere(directory, inputs, options, &failed);
        if (placed == PLACED_LATER)
            return true;
        /* A supervisor may have been writing its last checkpoint, or a build a binary. */
        if (round < MAX_ROUNDS && (!mapping_check(NULL) || !inputs_are(directory, fingerprint)))
            continue;
        if (placed == PLACED_FAILED)
            return error_copy(error, &failed);
        bool running = !options->epilog && !options->ended && seems_to_run(directory, inputs);
        *db = manifest_write(directory, running, error);
        return *db;
    }
}

static void say_findings(struct database *db, struct snapshot *snapshot)
{
    const json_t *warnings = json_object_get(db->manifest, "warnings");
    size_t count = json_array_size(warnings);
    size_t shown = count > WARNINGS_SHOWN ? WARNINGS_SHOWN - 1 : count;
    for (size_t w = 0; w < shown; w++)
        message_print("%s", json_string_value(json_array_get(warnings, w)));
    if (shown < count)
        message_print("%zu more warnings are in " RESULT_SUMMARY, count - shown);
    const char *ending = json_string_value(json_object_get(db->manifest, "ending"));
    if (ending && *ending)
        message_print("%s", ending);
    g_autofree char *headline = snapshot_headline(snapshot, NULL);
    if (headline)
        message_print("%s", headline);
}

static void say_places(struct database *db, bool packed)
{
    g_autofree char *directory = path_for_shell(result_path(db->result));
    g_autofree char *archive = packed ? describe_archive(db) : NULL;
    message_print("database %s/%s%s", directory, packed ? "   snapshot " : "",
                  packed ? archive : "");
    if (result_has(db->result, RESULT_ROOFLINE))
        message_print("see `profile-hpc report %s --view roofline`", directory);
}

/* An export is the user's from then on, and is never replaced. */
static bool export_beside(struct database *db, bool was_done, struct error *error)
{
    g_autofree char *out = g_strconcat(result_path(db->result), "-hpctoolkit", NULL);
    g_autofree char *shown = path_for_message(out);
    if (g_file_test(out, G_FILE_TEST_EXISTS)) {
        if (!was_done)
            message_print(
                "%s/ is there already; remove it and run `profile-hpc finish` for a new one",
                shown);
        return true;
    }
    progress_stage("exporting for HPCToolkit", 0);
    if (!export_hpctoolkit(db, out, error))
        return false;
    message_print("HPCToolkit database %s/", shown);
    return true;
}

bool finish_result(const char *directory, const struct finish_options *options, struct error *error)
{
    g_autoptr(Result) result = result_open(directory, error);
    if (!result)
        return false;
    directory = result_path(result);
    /* An epilog comes first, and need not list a directory that may hold thousands of results. */
    if (!options->epilog)
        result_sweep(directory);
    g_autoptr(Database) db = open_if_done(directory);
    bool was_done = db;
    if (!was_done && !make_database(directory, options, &db, error))
        return false;
    if (!db)
        return true;
    struct settings settings;
    if (!prof_load_settings(&settings, db->run.spec, error))
        return false;
    g_autoptr(Snapshot) snapshot = snapshot_new(db);
    bool packed =
        (was_done && is_packed(db)) || pack(db, snapshot, pack_as_before(db, &settings), error);
    if (!options->quiet) {
        say_findings(db, snapshot);
        say_places(db, packed);
    }
    bool exports = settings.export == EXPORT_HPCTOOLKIT && manifest_is_current(db);
    return packed && (!exports || export_beside(db, was_done, error));
}
