#include "pipeline/finish/status.h"

#include <sys/stat.h>

#include "common/format/layout.h"
#include "common/util/clock.h"
#include "prof/inputs.h"
#include "prof/manifest.h"

/* In seconds: three of the longest intervals between checkpoints. */
enum { CHECKPOINT_TIMEOUT = 180 };

bool finish_status_open(struct finish_status *status, const char *path, struct error *error)
{
    status->result = result_open(path, error);
    status->directory = status->result ? result_path(status->result) : NULL;
    return status->result;
}

void finish_status_clear(struct finish_status *status)
{
    g_clear_pointer(&status->db, database_close);
    g_clear_pointer(&status->inputs, g_array_unref);
    g_clear_pointer(&status->result, result_close);
}

struct database *finish_status_database(struct finish_status *status, struct error *error)
{
    if (!status->db && !status->db_error.code)
        status->db = database_open(status->directory, &status->db_error);
    if (!status->db)
        error_copy(error, &status->db_error);
    return status->db;
}

const GArray *finish_status_inputs(struct finish_status *status, struct error *error)
{
    if (!status->inputs && !status->inputs_error.code)
        status->inputs = inputs_list(status->directory, &status->inputs_error);
    if (!status->inputs)
        error_copy(error, &status->inputs_error);
    return status->inputs;
}

void finish_status_set_database(struct finish_status *status, struct database *db)
{
    g_clear_pointer(&status->db, database_close);
    status->db = db;
    error_clear(&status->db_error);
}

struct database *finish_status_take_database(struct finish_status *status, struct error *error)
{
    return finish_status_database(status, error) ? g_steal_pointer(&status->db) : NULL;
}

bool finish_status_relist(struct finish_status *status)
{
    g_autoptr(GArray) before = g_steal_pointer(&status->inputs);
    error_clear(&status->inputs_error);
    const GArray *now = finish_status_inputs(status, NULL);
    return before && now ? inputs_fingerprint(before) != inputs_fingerprint(now) : before != now;
}

/* As database_is_complete, where there is no database yet. */
static bool has_ended(const char *directory, const GArray *inputs)
{
    uint64_t ranks = 0, expected = 0;
    bool damaged =
        false; /* that explains missing ranks: a running job's files are always readable */
    for (uint32_t i = 0; i < inputs->len; i++) {
        AUTO_INPUT_NODE node = {0};
        if (!input_node_open(&node, directory, g_array_index(inputs, struct input, i).file, NULL)) {
            damaged = true;
            continue;
        }
        if (!node.tables->info.complete)
            return false;
        ranks += node.tables->task_count;
        expected = MAX(expected, node.tables->info.rank_count);
    }
    return damaged || ranks >= expected;
}

bool finish_status_is_running(struct finish_status *status)
{
    const GArray *inputs = finish_status_inputs(status, NULL);
    for (uint32_t i = 0; inputs && i < inputs->len; i++)
        if (g_array_index(inputs, struct input, i).written > time(NULL) - CHECKPOINT_TIMEOUT)
            return !has_ended(status->directory, inputs);
    return false;
}

/* With `retries`, a node file that could not be read for `db` counts too. */
static bool could_gain(const struct database *db, const GArray *inputs, bool retries)
{
    return inputs && !inputs_find_missing(inputs, db) &&
           (db->run.inputs != inputs_fingerprint(inputs) ||
            (retries && db->node_count < inputs->len));
}

bool finish_status_is_outdated(struct finish_status *status)
{
    const struct database *db = finish_status_database(status, NULL);
    return db && could_gain(db, finish_status_inputs(status, NULL), false);
}

/* Without this test, database_open would read the whole database before it misses the manifest. */
static struct database *database_if_described(struct finish_status *status)
{
    return result_has(status->result, RESULT_MANIFEST) ? finish_status_database(status, NULL)
                                                       : NULL;
}

bool finish_status_needs_reduction(struct finish_status *status, bool *is_needed,
                                   struct error *error)
{
    g_autoptr(Database) without_manifest = NULL;
    if (!status->db && !database_open_to_replace(status->directory, &without_manifest, error))
        return false;
    const struct database *db = status->db ?: without_manifest;
    *is_needed = !db || could_gain(db, finish_status_inputs(status, NULL), true);
    return true;
}

bool finish_status_is_reduced(struct finish_status *status)
{
    const struct database *db =
        result_is_archive(status->result) ? NULL : database_if_described(status);
    return db && manifest_is_current(db) &&
           !could_gain(db, finish_status_inputs(status, NULL), true);
}

bool finish_status_is_unfinished(struct finish_status *status)
{
    if (result_is_archive(status->result))
        return false;
    if (!result_has(status->result, RESULT_MANIFEST) ||
        !result_has(status->result, RESULT_DATABASE))
        return true;
    const struct database *db = finish_status_database(status, NULL);
    /* Listing the node files is expensive, and a complete run has no more to come. */
    return db && (!manifest_is_current(db) ||
                  (!database_is_complete(db) && finish_status_is_outdated(status)));
}

/* 0 if there is no such file. */
static uint64_t modification_time(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? clock_from_timespec(status.st_mtim) : 0;
}

bool finish_status_is_packed(struct finish_status *status, struct result *archive)
{
    g_autoptr(GBytes) packed = archive ? result_read(archive, RESULT_MANIFEST, NULL) : NULL;
    g_autoptr(GBytes) current = packed ? result_read(status->result, RESULT_MANIFEST, NULL) : NULL;
    if (!current || !g_bytes_equal(packed, current))
        return false;
    uint64_t made = modification_time(status->directory, RESULT_MANIFEST);
    return modification_time(status->directory, RESULT_SUMMARY) >= made &&
           modification_time(status->directory, RESULT_PAGE) >= made &&
           modification_time(result_path(archive), NULL) >= made;
}
