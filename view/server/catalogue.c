#include "view/server/catalogue.h"

#include <errno.h>
#include <fts.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/util/error.h"

enum { MAX_DEPTH = 8, SEARCH_TIMEOUT_SECONDS = 5 };

bool catalogue_is_result(const char *path)
{
    g_autofree char *nodes = g_build_filename(path, RESULT_NODES, NULL);
    g_autofree char *key = g_build_filename(path, RESULT_RUN_KEY, NULL);
    g_autofree char *database = g_build_filename(path, RESULT_DATABASE, NULL);
    return g_file_test(database, G_FILE_TEST_EXISTS) ||
           (g_file_test(nodes, G_FILE_TEST_IS_DIR) && g_file_test(key, G_FILE_TEST_IS_REGULAR));
}

static bool lies_inside(const char *directory, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return real && strncmp(real, directory, length) == 0 && real[length] == '/';
}

bool catalogue_may_serve(const char *directory, const char *path, struct error *error)
{
    bool is_archive =
        g_str_has_suffix(path, ARCHIVE_SUFFIX) && !g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!lies_inside(directory, path) || !(is_archive || catalogue_is_result(path)))
        return error_set(error, ENOENT, "the catalogue has no such result");
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    bool ok = walk != NULL;
    for (FTSENT *entry; ok && (entry = fts_read(walk));)
        ok = entry->fts_info != FTS_SL && entry->fts_info != FTS_SLNONE;
    if (walk)
        fts_close(walk);
    return ok || error_set(error, ELOOP,
                           "this result holds links, which a catalogue does not follow; "
                           "view it by its own name");
}

/* NULL if it is not finished, or is not a result. */
static json_t *read_manifest(const char *directory, const char *path)
{
    g_autofree char *file = g_build_filename(path, RESULT_MANIFEST, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR) && !lies_inside(directory, file))
        return NULL;
    g_autoptr(Result) result = result_open(path, NULL);
    g_autoptr(GBytes) text = result ? result_read(result, RESULT_MANIFEST, NULL) : NULL;
    return text ? json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL) : NULL;
}

static void add_result(struct answer *answer, const char *directory, const FTSENT *entry)
{
    static const char *const texts[] = {"program", "start", "job"};
    static const char *const numbers[] = {"seconds", "ranks", "threads"};
    const char *name = entry->fts_path + strlen(directory);
    json_auto_t *manifest = read_manifest(directory, entry->fts_path);
    if ((!manifest && entry->fts_info == FTS_F) || !g_utf8_validate(name, -1, NULL))
        return;
    struct table *table = answer->tables->pdata[0];
    table_text(table, answer_format(answer, "%s", name + (*name == '/')));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const char *text = json_string_value(json_object_get(manifest, texts[i]));
        table_text(table, answer_format(answer, "%s", text ? text : ""));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        table_number(table,
                     manifest ? json_number_value(json_object_get(manifest, numbers[i])) : NAN);
    const char *ending = json_string_value(json_object_get(manifest, "ending"));
    table_text(table, answer_format(answer, "%s", ending ? ending : "Not finished"));
}

/* An archive is listed only where its directory is gone. */
static bool is_lone_archive(const FTSENT *entry)
{
    if (entry->fts_info != FTS_F || !g_str_has_suffix(entry->fts_name, ARCHIVE_SUFFIX))
        return false;
    g_autofree char *stem = g_strndup(entry->fts_path, entry->fts_pathlen - strlen(ARCHIVE_SUFFIX));
    return !catalogue_is_result(stem);
}

struct answer *catalogue_answer(const char *directory)
{
    struct answer *answer = answer_new();
    struct table *table = answer_table(
        answer, "rows", answer_keep(answer, g_filename_display_name(directory)), TABLE_ROWS);
    TABLE_COLUMNS(
        table, COLUMN("result", "Result", CELL_TEXT), COLUMN("program", "Program", CELL_TEXT),
        COLUMN("start", "Start", CELL_TEXT), COLUMN("job", "Job", CELL_TEXT),
        COLUMN("seconds", "Duration", CELL_SECONDS), COLUMN("ranks", "Ranks", CELL_INTEGER),
        COLUMN("threads", "Threads", CELL_INTEGER), COLUMN("ending", "Ending", CELL_TEXT));
    gint64 deadline = g_get_monotonic_time() + (gint64)SEARCH_TIMEOUT_SECONDS * G_USEC_PER_SEC;
    FTS *walk = fts_open((char *[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && !table->note && (entry = fts_read(walk));) {
        bool is_hidden = entry->fts_level > 0 && entry->fts_name[0] == '.';
        bool is_result =
            !is_hidden && (entry->fts_info == FTS_D ? catalogue_is_result(entry->fts_path)
                                                    : is_lone_archive(entry));
        if (is_result)
            add_result(answer, directory, entry);
        if (is_result || is_hidden || entry->fts_level >= MAX_DEPTH)
            fts_set(walk, entry, FTS_SKIP);
        if (g_get_monotonic_time() > deadline)
            table->note = "This directory is too large to search in full; view a smaller one.";
    }
    if (walk)
        fts_close(walk);
    return answer;
}
