#include "common/files/atomic_path.h"

#include <string.h>
#include <sys/stat.h>

#include "common/util/mapping.h"

static bool check_vacant(const char *path, bool is_directory, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || error_set_errno(error, "cannot write %s", path);
    g_autoptr(GDir) directory =
        is_directory && S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
    return (directory && !g_dir_read_name(directory)) ||
           error_set(error, EEXIST, "%s exists; remove it, or choose another name with -o", path);
}

bool atomic_path_begin(struct atomic_path *target, const char *path, bool is_directory,
                       const struct readers *readers, struct error *error)
{
    size_t length = strlen(path);
    while (is_directory && length > 1 && path[length - 1] == '/')
        length--;
    g_autofree char *trimmed = g_strndup(path, length);
    if (!length)
        return error_set(error, EINVAL, "the output needs a name");
    if (trimmed[length - 1] == '/' && !is_directory)
        return error_set(error, EISDIR, "cannot write %s: this format is one file", path);
    if (!check_vacant(trimmed, is_directory, error))
        return false;
    target->readers = *readers;
    /* An empty directory that is replaced may have been made private for this purpose. */
    if (g_file_test(trimmed, G_FILE_TEST_IS_DIR))
        readers_limit_by_file(&target->readers, trimmed);
    atomic_file_sweep(trimmed, ATOMIC_FILE_STALE_AGE);
    return atomic_file_make_parents(trimmed, error) &&
           atomic_file_create(&target->file, trimmed, is_directory ? ATOMIC_FILE_DIRECTORY : 0,
                              &target->readers, error);
}

bool atomic_path_publish(struct atomic_path *target, struct error *error)
{
    if (!mapping_check(error) || !check_vacant(target->file.path, true, error))
        return false;
    readers_restrict_tree(&target->readers, target->file.temporary);
    return atomic_file_publish(&target->file, error);
}

void atomic_path_clear(struct atomic_path *target)
{
    atomic_file_clear(&target->file);
}
