#include "common/util/atomic_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "common/util/clock.h"
#include "common/util/system.h"

enum { MAX_NAME_PART = 200, UNIQUE_DIGITS = 16, MAX_REMOVALS = 100 };
enum { ONE_WRITER_TIMEOUT = 60 }; /* seconds without a write, after which another takes over */
#define ABANDON_TIMEOUT SECOND

/* Guards the list of this process's temporaries, and each call that creates or renames one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct atomic_file *unpublished;

static bool cannot_write(const char *path, struct error *error)
{
    return error_set_errno(error, "cannot write %s", path);
}

/* With the slash at its end, if there is one. */
static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

static _Thread_local time_t stale_before;

static int stop_if_recent(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)path, (void)place;
    return kind != FTW_NS && status->st_mtime >= stale_before;
}

/* A directory's own time does not change while a file in it grows, so all that it holds counts. */
static bool is_older(const char *path, unsigned age)
{
    enum { MAX_OPEN_DIRECTORIES = 16 };
    stale_before = time(NULL) - age;
    return !age || nftw(path, stop_if_recent, MAX_OPEN_DIRECTORIES, FTW_PHYS) == 0;
}

/* The digits keep writers on different nodes apart. Those that exclude each other all use zeros. */
static char *temporary_name(const char *path, unsigned flags)
{
    uint64_t unique = 0;
    char *name;
    if ((!(flags & ATOMIC_FILE_ONE_WRITER) && getrandom(&unique, sizeof unique, 0) < 0) ||
        asprintf(&name, "%.*s" TEMPORARY_PREFIX "%.*s-%0*" PRIx64, folder_length(path), path,
                 MAX_NAME_PART, basename(path), UNIQUE_DIGITS, unique) < 0)
        return NULL;
    return name;
}

static bool create_temporary(struct atomic_file *file, const char *name,
                             const struct readers *readers)
{
    if (file->flags & ATOMIC_FILE_ONE_WRITER && is_older(name, ONE_WRITER_TIMEOUT))
        unlink(name);
    if (!(file->flags & ATOMIC_FILE_DIRECTORY))
        return (file->fd = readers_create(readers, name, O_RDWR)) >= 0;
    if (mkdir(name, readers->is_limited && !readers->count ? S_IRWXU : ACCESSPERMS) != 0)
        return false;
    readers_restrict_tree(readers, name);
    return (file->directory = opendir(name));
}

bool atomic_file_create(struct atomic_file *file, const char *path, unsigned flags,
                        const struct readers *readers, struct error *error)
{
    *file = (struct atomic_file){.path = strdup(path), .fd = -1, .flags = flags};
    char *name = file->path ? temporary_name(path, flags) : NULL;
    pthread_mutex_lock(&lock);
    bool ok = (name && create_temporary(file, name, readers)) || cannot_write(path, error);
    if (ok) {
        file->temporary = name;
        file->next = unpublished;
        unpublished = file;
    } else {
        free(name);
    }
    pthread_mutex_unlock(&lock);
    return ok;
}

bool atomic_file_write(struct atomic_file *file, const void *data, size_t size, struct error *error)
{
    return system_write_all(file->fd, data, size) || cannot_write(file->path, error);
}

/* The caller holds the lock. */
static void forget_temporary(struct atomic_file *file)
{
    struct atomic_file **link = &unpublished;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    free(file->temporary);
    file->temporary = NULL;
}

static bool sync_and_close(struct atomic_file *file, struct error *error)
{
    bool needs_sync = file->flags & ATOMIC_FILE_DURABLE || access(file->path, F_OK) == 0;
    /* EINVAL: this file system cannot sync. */
    bool ok = !needs_sync || fdatasync(file->fd) == 0 || errno == EINVAL ||
              cannot_write(file->path, error);
    /* NFS reports a full disk only at close(). */
    if (close(file->fd) != 0 && ok)
        ok = cannot_write(file->path, error);
    file->fd = -1;
    return ok;
}

/* A writer that was stopped for long may have lost its directory to a sweep, and then have made it
 * again as the parent of a later file. */
static bool has_own_directory(const struct atomic_file *file)
{
    struct stat own, named;
    if (fstat(dirfd(file->directory), &own) != 0 || lstat(file->temporary, &named) != 0)
        return false;
    errno = ENOENT;
    return own.st_ino == named.st_ino;
}

static bool give_final_name(const struct atomic_file *file)
{
    if (file->directory && !has_own_directory(file))
        return false;
    if (!(file->flags & ATOMIC_FILE_NO_REPLACE))
        return rename(file->temporary, file->path) == 0;
    /* NFS has no RENAME_NOREPLACE. */
    if (link(file->temporary, file->path) != 0)
        return false;
    unlink(file->temporary);
    return true;
}

bool atomic_file_publish(struct atomic_file *file, struct error *error)
{
    if (file->fd >= 0 && !sync_and_close(file, error))
        return false;
    pthread_mutex_lock(&lock);
    bool ok = !file->temporary || give_final_name(file) || cannot_write(file->path, error);
    if (ok && file->temporary)
        forget_temporary(file);
    pthread_mutex_unlock(&lock);
    return ok;
}

void atomic_file_clear(struct atomic_file *file)
{
    if (file->path)
        system_close(&file->fd);
    if (file->directory)
        closedir(file->directory);
    if (file->temporary) {
        system_remove_tree(file->temporary);
        pthread_mutex_lock(&lock);
        forget_temporary(file);
        pthread_mutex_unlock(&lock);
    }
    free(file->path);
    *file = (struct atomic_file){0};
}

bool atomic_file_make_parents(const char *path, struct error *error)
{
    pthread_mutex_lock(&lock);
    bool ok = system_make_parents(path) || cannot_write(path, error);
    pthread_mutex_unlock(&lock);
    return ok;
}

void atomic_file_abandon_all(void)
{
    /* The thread that holds the lock may be stuck in a file system that does not answer. */
    struct timespec deadline = clock_to_timespec(clock_read(CLOCK_REALTIME) + ABANDON_TIMEOUT);
    if (pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    for (const struct atomic_file *file = unpublished; file; file = file->next)
        /* Other threads may add files to a directory until it is gone. */
        for (int round = 0; round < MAX_REMOVALS && access(file->temporary, F_OK) == 0; round++)
            system_remove_tree(file->temporary);
}

static void sweep(const char *directory, unsigned age,
                  bool matches(const char *name, const char *target), const char *target)
{
    AUTO_DIR *listing = opendir(directory);
    char path[PATH_MAX];
    for (const char *name; (name = system_next_entry(listing));)
        if (matches(name, target) && is_older(TEXT_FORMAT(path, "%s/%s", directory, name), age))
            system_remove_tree(path);
}

/* Up to 0.2.0, the copy of a binary was written as ".ID.part". */
static bool is_temporary(const char *name, const char *unused)
{
    (void)unused;
    size_t id_length = strspn(name + 1, "0123456789abcdefxh-");
    return fnmatch(TEMPORARY_PREFIX "*", name, 0) == 0 ||
           (*name == '.' && id_length >= 16 && strcmp(name + 1 + id_length, ".part") == 0);
}

static bool is_prefix_and_digits(const char *name, const char *prefix, size_t digits)
{
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) == 0 && strlen(name) == length + digits &&
           strspn(name + length, "0123456789abcdef") == digits;
}

/* Up to 0.2.0, an archive was written as ".writing-HASH-DIGITS", with this hash of its name. */
static bool is_temporary_of(const char *name, const char *target)
{
    uint32_t hash = 5381;
    for (const char *at = target; *at; at++)
        hash = hash * 33 + (uint32_t)(signed char)*at;
    char prefix[NAME_MAX], old_prefix[NAME_MAX];
    TEXT_FORMAT(prefix, TEMPORARY_PREFIX "%.*s-", MAX_NAME_PART, target);
    TEXT_FORMAT(old_prefix, TEMPORARY_PREFIX "%08x-", hash);
    return is_prefix_and_digits(name, prefix, UNIQUE_DIGITS) ||
           is_prefix_and_digits(name, old_prefix, 8);
}

void atomic_file_sweep_directory(const char *directory, unsigned age)
{
    sweep(directory, age, is_temporary, NULL);
}

void atomic_file_sweep(const char *path, unsigned age)
{
    char folder[PATH_MAX];
    sweep(TEXT_FORMAT(folder, "%.*s.", folder_length(path), path), age, is_temporary_of,
          basename(path));
}
