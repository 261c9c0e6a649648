#include "prof/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/blockfile.h"
#include "common/error.h"

enum { STALE_SECONDS = 15 * 60, OPEN_FOLDERS = 8 };

static bool cannot_write(const char *path, GError **error)
{
    return error_set(error, "cannot write %s: %s", path, g_strerror(errno));
}

bool replacement_create(struct replacement *draft, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(folder, TEMPORARY_PREFIX "XXXXXX", NULL);
    int file = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
    if (file < 0)
        return cannot_write(path, error);
    *draft = (struct replacement){g_strdup(path), g_steal_pointer(&temporary), file};
    return true;
}

bool replacement_publish(struct replacement *draft, GError **error)
{
    int file = draft->file;
    draft->file = -1;
    /* NFS reports a full disk only on closing. */
    if (close(file) != 0 || rename(draft->temporary, draft->path) != 0)
        return cannot_write(draft->path, error);
    g_clear_pointer(&draft->temporary, g_free);
    return true;
}

void replacement_clear(struct replacement *draft)
{
    if (draft->temporary && draft->file >= 0)
        close(draft->file);
    if (draft->temporary)
        unlink(draft->temporary);
    g_free(draft->temporary);
    g_free(draft->path);
}

bool publish_file(const char *directory, const char *name, const void *data, size_t size,
                  GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    AUTO_REPLACEMENT draft = {0};
    if (!replacement_create(&draft, path, error))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(write(draft.file, (const char *)data + done, size - done));
        if (count < 0)
            return cannot_write(path, error);
        done += count;
    }
    return replacement_publish(&draft, error);
}

char *temporary_folder(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, TEMPORARY_PREFIX "XXXXXX", NULL);
    if (g_mkdtemp(path))
        return g_steal_pointer(&path);
    cannot_write(directory, error);
    return NULL;
}

char *named_directory(const char *typed)
{
    size_t length = strlen(typed);
    while (length > 1 && typed[length - 1] == '/')
        length--;
    g_autofree char *path = g_strndup(typed, length);
    g_autofree char *name = g_path_get_basename(path);
    char *real = g_str_equal(name, ".") || g_str_equal(name, "..") ? realpath(path, NULL) : NULL;
    return real ? real : g_steal_pointer(&path);
}

char *shown_path(const char *path)
{
    g_autofree char *here = getcwd(NULL, 0);
    bool below = here && g_str_has_prefix(path, here) && path[strlen(here)] == '/';
    return g_strdup(below ? path + strlen(here) + 1 : path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    g_remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void sweep_temporaries(const char *directory)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, TEMPORARY_PREFIX))
            continue;
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && status.st_mtime < time(NULL) - STALE_SECONDS)
            remove_tree(path);
    }
}
