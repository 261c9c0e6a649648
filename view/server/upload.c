#include "view/server/upload.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>

#include "common/database/database.h"
#include "common/format/layout.h"
#include "common/util/atomic_file.h"
#include "common/util/text.h"

struct upload {
    struct atomic_file file;
    uint64_t left;
    struct error error;
};

static bool may_add(const char *directory, const char *name, uint64_t size, struct error *error)
{
    if (!name || *name == '.' || strchr(name, '/') || !g_str_has_suffix(name, ARCHIVE_SUFFIX) ||
        !g_utf8_validate(name, -1, NULL))
        return error_set(error, EINVAL, "only a snapshot can be added, and its name ends in .zip");
    struct statvfs disk;
    if (statvfs(directory, &disk) != 0)
        return error_set_errno(error, "cannot write in %s", directory);
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize / 2;
    return size <= room ||
           error_set(error, ENOSPC,
                     "this file has %s, and an upload may take half of the free space, %s; make "
                     "room in %s, or view the file where it is",
                     text_size(size).text, text_size(room).text, directory);
}

struct upload *upload_start(const char *directory, const char *name, uint64_t size,
                            struct error *error)
{
    if (!may_add(directory, name, size, error))
        return NULL;
    struct upload *upload = g_new0(struct upload, 1);
    upload->left = size;
    g_autofree char *path = g_build_filename(directory, name, NULL);
    /* Nothing here tells who could read the sources and binaries in it. */
    if (atomic_file_create(&upload->file, path, ATOMIC_FILE_DURABLE | ATOMIC_FILE_NO_REPLACE,
                           &READERS_OWNER_ONLY, NULL))
        return upload;
    error_set_errno(error, "cannot write in %s", directory);
    upload_free(upload);
    return NULL;
}

void upload_add(struct upload *upload, const void *data, size_t size)
{
    if (!upload->error.code && __builtin_sub_overflow(upload->left, size, &upload->left))
        error_set(&upload->error, EFBIG, "this file is larger than it was said to be");
    if (!upload->error.code)
        atomic_file_write(&upload->file, data, size, &upload->error);
}

bool upload_finish(struct upload *upload, struct error *error)
{
    if (upload->error.code)
        return error_copy(error, &upload->error);
    g_autoptr(Database) db = database_open(upload->file.temporary, NULL);
    if (!db)
        return error_set(error, EBADMSG, "this file is no snapshot of profile-hpc, or is damaged");
    return atomic_file_publish(&upload->file, error);
}

void upload_free(struct upload *upload)
{
    atomic_file_clear(&upload->file);
    g_free(upload);
}
