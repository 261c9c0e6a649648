#include "pipeline/finish/preview.h"

#include <errno.h>
#include <gio/gio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files/error_glib.h"
#include "common/files/paths.h"
#include "prof/manifest.h"
#include "prof/reduce.h"

static bool link_to(const char *real, const char *copy, const char *name)
{
    g_autofree char *target = g_build_filename(real, name, NULL);
    g_autofree char *link = g_build_filename(copy, name, NULL);
    return symlink(target, link) == 0;
}

/* A log that is cut anywhere reads as of its last whole checkpoint. */
static bool copy_node(const char *real, const char *copy, const char *file, struct error *error)
{
    g_autoptr(GFile) from = g_file_new_build_filename(real, file, NULL);
    g_autoptr(GFile) to = g_file_new_build_filename(copy, file, NULL);
    g_autoptr(GError) cause = NULL;
    return g_file_copy(from, to, G_FILE_COPY_NONE, NULL, NULL, NULL, &cause) ||
           error_from_glib(error, cause);
}

/* The reduction replaces files by renaming, and so never writes through a link. */
static bool make_copy(const char *directory, const GArray *inputs, bool running, const char *copy,
                      struct error *error)
{
    g_autofree char *real = realpath(directory, NULL);
    g_autofree char *nodes = g_build_filename(copy, RESULT_NODES, NULL);
    bool ok = real && mkdir(copy, 0777) == 0 && link_to(real, copy, RESULT_BINARIES) &&
              link_to(real, copy, RESULT_STRUCTURE) && link_to(real, copy, RESULT_SOURCES) &&
              (running ? mkdir(nodes, 0700) == 0 : link_to(real, copy, RESULT_NODES));
    if (!ok)
        return error_set_errno(error, "cannot write %s", copy);
    for (uint32_t i = 0; ok && running && i < inputs->len; i++)
        ok = copy_node(real, copy, g_array_index(inputs, struct input, i).file, error);
    return ok;
}

static struct database *reduce_copy(const char *copy, bool running, struct error *error)
{
    g_autoptr(GArray) inputs = inputs_list(copy, error);
    if (!inputs || !prof_reduce(&(struct reduction){copy, inputs, NULL, SINGLE_WORKER}, error))
        return NULL;
    g_autoptr(Database) db = manifest_write(copy, running, error);
    return db && database_hold_files(db, error) ? g_steal_pointer(&db) : NULL;
}

struct database *preview_open(const char *directory, const GArray *inputs, bool running,
                              struct error *error)
{
    /* This private folder protects the copy, whose own modes tell who could read the originals. */
    g_autofree char *wanted = g_build_filename(g_get_tmp_dir(), RESULT_PREFIX "preview", NULL);
    AUTO_ATOMIC_FILE folder = {0};
    if (!atomic_file_create(&folder, wanted, ATOMIC_FILE_DIRECTORY, &READERS_OWNER_ONLY, error))
        return NULL;
    g_autofree char *named = path_with_name(directory);
    g_autofree char *name = g_path_get_basename(named);
    g_autofree char *copy = g_build_filename(folder.temporary, name, NULL);
    struct database *db = make_copy(directory, inputs, running, copy, error)
                              ? reduce_copy(copy, running, error)
                              : NULL;
    if (db) {
        struct readers readers = result_readers(copy);
        readers_limit_by_path(&readers, directory, -1);
        result_set_readers(db->result, &readers);
    }
    return db;
}
