#include "common/files/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/files/result.h"
#include "common/format/blockfile.h"
#include "common/util/error.h"
#include "common/util/mapping.h"

enum { STALE_SECONDS = 15 * 60 };

static bool cannot_write(const char *path, struct error *error)
{
    return error_set_errno(error, "cannot write %s", path);
}

static char *replacement_prefix(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_strdup_printf(TEMPORARY_PREFIX "%08x-", g_str_hash(name));
}

bool atomic_output_create(struct atomic_output *replacement, const char *path,
                          const struct readers *readers, struct error *error)
{
    g_autofree char *folder = g_path_get_dirname(path), *prefix = replacement_prefix(path);
    g_autofree char *temporary = g_strdup_printf("%s/%s%08x", folder, prefix, g_random_int());
    int file = readers_create(readers, temporary, O_WRONLY);
    if (file < 0)
        return cannot_write(path, error);
    replacement->temporary = g_steal_pointer(&temporary);
    replacement->output = (struct output){.path = g_strdup(path), .file = file};
    return true;
}

bool atomic_output_publish(struct atomic_output *replacement, struct error *error)
{
    if (!mapping_check(error) || !output_close(&replacement->output, error))
        return false;
    if (rename(replacement->temporary, replacement->output.path) != 0)
        return cannot_write(replacement->output.path, error);
    g_clear_pointer(&replacement->temporary, g_free);
    return true;
}

void atomic_output_clear(struct atomic_output *replacement)
{
    output_clear(&replacement->output);
    if (replacement->temporary)
        unlink(replacement->temporary);
    g_free(replacement->temporary);
}

bool result_publish_file(const char *directory, const char *name, const void *data, size_t size,
                         struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    AUTO_ATOMIC_OUTPUT replacement = {0};
    struct readers readers = result_readers(directory);
    if (!atomic_output_create(&replacement, path, &readers, error))
        return false;
    output_write(&replacement.output, data, size);
    return atomic_output_publish(&replacement, error);
}

char *temporary_folder(const char *directory, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, TEMPORARY_PREFIX "XXXXXX", NULL);
    if (g_mkdtemp(path))
        return g_steal_pointer(&path);
    cannot_write(directory, error);
    return NULL;
}

static void sweep(const char *directory, const char *prefix)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, prefix))
            continue;
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && status.st_mtime < time(NULL) - STALE_SECONDS)
            remove_tree(path);
    }
}

void temporary_sweep(const char *directory)
{
    sweep(directory, TEMPORARY_PREFIX);
}

void temporary_sweep_for(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *prefix = replacement_prefix(path);
    sweep(folder, prefix);
}
