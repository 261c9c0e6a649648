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
#include "prof/manifest.h"
#include "prof/reduce.h"

enum {
    LATE_FILE_TIMEOUT_MS =
        2000, /* later ones are taken in by the next command that reads the result */
    POLL_MS = 100,
    MAX_ROUNDS = 3,
    MAX_WARNINGS = 3,
};

static void await_inputs(struct finish_status *status, int expected)
{
    for (int waited = 0; expected > 0 && waited < LATE_FILE_TIMEOUT_MS; waited += POLL_MS) {
        const GArray *inputs = finish_status_inputs(status, NULL);
        if (inputs && inputs->len >= (unsigned)expected)
            return;
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
        finish_status_relist(status);
    }
}

/* Reduces if need be, and again if a file has changed meanwhile: a writer may have been at its last
 * checkpoint, or a build may have replaced a binary. */
static enum placement_outcome reduce_until_stable(struct finish_status *status,
                                                  const struct finish_options *options,
                                                  struct error *error)
{
    for (int round = 1;; round++) {
        const GArray *inputs = finish_status_inputs(status, error);
        bool is_needed;
        if (!inputs || !finish_status_needs_reduction(status, &is_needed, error))
            return PLACEMENT_FAILED;
        finish_status_set_database(status, NULL);
        mapping_begin();
        struct error cause = {0};
        enum placement_outcome outcome =
            is_needed ? placement_reduce(status->directory, inputs, options, &cause)
                      : PLACEMENT_DONE;
        if (outcome != PLACEMENT_DEFERRED && round < MAX_ROUNDS &&
            (finish_status_relist(status) || !mapping_check(NULL)))
            continue;
        if (outcome == PLACEMENT_FAILED)
            error_copy(error, &cause);
        return outcome;
    }
}

static bool write_manifest(struct finish_status *status, const struct finish_options *options,
                           struct error *error)
{
    bool running = !options->epilog && !options->ended && finish_status_is_running(status);
    struct database *db = manifest_write(status->directory, running, error);
    finish_status_set_database(status, db);
    return db;
}

static void print_findings(struct database *db, struct snapshot *snapshot)
{
    const json_t *warnings = json_object_get(db->manifest, "warnings");
    size_t count = json_array_size(warnings);
    size_t shown = count > MAX_WARNINGS ? MAX_WARNINGS - 1 : count;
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

static void print_paths(struct database *db, bool packed)
{
    g_autofree char *directory = path_for_shell(result_path(db->result));
    g_autofree char *archive = packed ? pack_describe_archive(db) : NULL;
    message_print("database %s/%s%s", directory, packed ? "   snapshot " : "",
                  packed ? archive : "");
    if (result_has(db->result, RESULT_ROOFLINE))
        message_print("see `profile-hpc report %s --view roofline`", directory);
}

/* An earlier export is never replaced, since the user may have changed it. */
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

bool finish_open_result(struct finish_status *status, const struct finish_options *options,
                        struct error *error)
{
    /* No finish can have been killed before the epilog, and sweeping lists the result's parent
     * directory, which may hold thousands of results. */
    if (!options->epilog)
        result_sweep(status->directory);
    bool was_done = finish_status_is_reduced(status);
    if (!was_done) {
        await_inputs(status, options->expected_nodes);
        enum placement_outcome outcome = reduce_until_stable(status, options, error);
        if (outcome != PLACEMENT_DONE)
            return outcome == PLACEMENT_DEFERRED;
        if (!write_manifest(status, options, error))
            return false;
    }
    struct database *db = finish_status_database(status, error);
    struct settings settings;
    if (!db || !prof_load_settings(&settings, db->run.spec, error))
        return false;
    g_autoptr(Result) earlier = pack_open_archive(db, NULL);
    bool packed = was_done && finish_status_is_packed(status, earlier);
    struct pack_options contents = pack_choose_options(earlier, &settings);
    g_clear_pointer(&earlier, result_close);
    g_autoptr(Snapshot) snapshot = snapshot_new(db);
    packed = packed || pack_write(db, snapshot, contents, error);
    if (!options->quiet) {
        print_findings(db, snapshot);
        print_paths(db, packed);
    }
    bool exports = settings.export == EXPORT_HPCTOOLKIT && manifest_is_current(db);
    return packed && (!exports || export_beside(db, was_done, error));
}

bool finish_result(const char *directory, const struct finish_options *options, struct error *error)
{
    AUTO_FINISH_STATUS status = {0};
    return finish_status_open(&status, directory, error) &&
           finish_open_result(&status, options, error);
}
