#include "pipeline/session/result_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/format/blockfile.h"
#include "common/format/layout.h"
#include "common/util/atomic_file.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/system.h"
#include "pipeline/session/completion.h"
#include "pipeline/session/launcher.h"
#include "pipeline/session/result_name.h"

enum { MAX_VARIANTS = 100000, KEY_READ_ATTEMPTS = 12 };
/* Whose a directory is, by the run key in its file RESULT_RUN_KEY. */
enum owner {
    OWNER_NONE, /* there is no such file */
    OWNER_US,
    OWNER_OTHER,
    OWNER_UNKNOWN, /* the file is still empty */
    OWNER_UNREADABLE,
};

char *result_dir_node_file(const struct run *run, const char *directory, char path[PATH_MAX])
{
    return text_format(path, PATH_MAX, "%s/" RESULT_NODES "/%s" BLOCK_FILE_SUFFIX, directory,
                       run->node);
}

void result_dir_remove_temporaries(const struct run *run, const char *directory)
{
    char path[PATH_MAX];
    atomic_file_sweep(result_dir_node_file(run, directory, path), 0);
}

static char *variant(const char *wanted, unsigned number, char path[PATH_MAX])
{
    return number == 1 ? text_format(path, PATH_MAX, "%s", wanted)
                       : text_format(path, PATH_MAX, "%s-%u", wanted, number);
}

/* Opening a directory makes an NFS client forget which names it found missing there. */
static void refresh(const char *directory)
{
    int fd = system_open(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY, 0);
    system_close(&fd);
}

static enum owner read_owner(const struct run *run, const char *directory)
{
    char path[PATH_MAX], key[sizeof run->key + 1];
    refresh(directory);
    if (!system_read_text(TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, directory), key, sizeof key))
        return errno == ENOENT ? OWNER_NONE : OWNER_UNREADABLE;
    if (!*key)
        return OWNER_UNKNOWN;
    key[strcspn(key, "\n")] = 0;
    return strcmp(key, run->key) == 0 ? OWNER_US : OWNER_OTHER;
}

/* Waits about 4 s for the key that another node is still writing. */
static enum owner await_owner(const struct run *run, const char *directory)
{
    for (int attempt = 0; attempt < KEY_READ_ATTEMPTS; attempt++) {
        enum owner owner = read_owner(run, directory);
        if (owner == OWNER_US || owner == OWNER_OTHER)
            return owner;
        system_sleep(MILLISECOND << attempt);
    }
    return OWNER_OTHER;
}

static bool make_directory(const char *path)
{
    return mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST;
}

/* Creates the directory and its key. O_EXCL decides between runs that want the same name. Returns
 * OWNER_NONE, with errno set, if the directory cannot be made. */
static enum owner write_owner(const struct run *run, const char *directory)
{
    char path[PATH_MAX], line[sizeof run->key + 1];
    if (!make_directory(directory) && errno == ENOENT)
        system_make_parents(directory);
    if (!make_directory(directory))
        return OWNER_NONE;
    int fd = system_open(AT_FDCWD, TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, directory),
                         O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
    if (fd < 0 && errno == EEXIST)
        return await_owner(run, directory);
    ssize_t size = (ssize_t)strlen(TEXT_FORMAT(line, "%s\n", run->key));
    bool written = fd >= 0 && write(fd, line, size) == size;
    if (fd >= 0 && close(fd) == 0 && written)
        return OWNER_US;
    int cause = errno;
    unlink(path);
    rmdir(directory);
    errno = cause;
    return OWNER_NONE;
}

/* Whether the name is taken: by a file, a directory that is not empty, or an archive NAME.zip. */
static bool is_in_use(const char *directory)
{
    char archive[PATH_MAX];
    struct stat status;
    AUTO_DIR *listing = opendir(directory);
    return (listing ? system_next_entry(listing) != NULL : lstat(directory, &status) == 0) ||
           lstat(TEXT_FORMAT(archive, "%s" ARCHIVE_SUFFIX, directory), &status) == 0;
}

/* Returns OWNER_US, OWNER_OTHER, or OWNER_NONE with errno set. */
static enum owner try_to_own(const struct run *run, const char *directory)
{
    enum owner owner = read_owner(run, directory);
    if (owner == OWNER_UNREADABLE && access(directory, F_OK) != 0)
        return OWNER_NONE; /* a parent is inaccessible, so no variant would work either */
    if (owner == OWNER_NONE && !is_in_use(directory))
        return write_owner(run, directory);
    /* Another node of this run may have claimed it since we read the key. */
    if (owner == OWNER_NONE)
        owner = read_owner(run, directory);
    if (owner == OWNER_UNKNOWN)
        return await_owner(run, directory);
    return owner == OWNER_US ? OWNER_US : OWNER_OTHER;
}

static bool has_measurements(const char *directory)
{
    char path[PATH_MAX];
    AUTO_DIR *listing = opendir(TEXT_FORMAT(path, "%s/" RESULT_NODES, directory));
    return system_next_entry(listing) ||
           access(TEXT_FORMAT(path, "%s/" RESULT_MANIFEST, directory), F_OK) == 0;
}

/* Adds this node to a result that has the run's key. Fails with EEXIST if the result has no room
 * for it: it belongs to an earlier `run` in the same launch, or to an earlier launch with the same
 * ids. */
static bool join_result(const struct run *run, const char *directory)
{
    char path[PATH_MAX];
    if (!make_directory(TEXT_FORMAT(path, "%s/" RESULT_NODES, directory)))
        return false;
    if (!completion_is_needed(run))
        return true;
    /* The markers' directory is made before the first node file, and is removed when the last rank
     * has ended. So it is not made again once there are measurements. */
    bool has_begun = has_measurements(directory);
    if (!has_begun && !completion_create(directory))
        return false;
    refresh(directory);
    if (completion_register(run, directory, result_dir_node_file(run, directory, path)))
        return true;
    errno = errno == ENOENT && has_begun ? EEXIST : errno;
    return false;
}

/* Whether the directory holds the user's own files. A node writes the key before anything else, so
 * a directory that has entries and no key is not a result that is being created. */
static bool is_users_directory(const struct run *run, const char *directory)
{
    char nodes[PATH_MAX];
    AUTO_DIR *listing = opendir(directory);
    return system_next_entry(listing) && read_owner(run, directory) == OWNER_NONE &&
           access(TEXT_FORMAT(nodes, "%s/" RESULT_NODES, directory), F_OK) != 0;
}

/* The path whose numbered variants are tried. It is `wanted`, or else is written into `inside`. */
static const char *base_path(const struct run *run, const char *wanted, char inside[PATH_MAX],
                             struct error *error)
{
    if (run->is_named_by_user && is_users_directory(run, wanted))
        wanted = text_format(inside, PATH_MAX, "%s/%s", wanted, run->name);
    if (*wanted)
        return wanted;
    error_set(error, ENOENT, "the working directory is gone, or the result's path is too long");
    return NULL;
}

static bool fail_without_variant(const char *wanted, struct error *error)
{
    return error_set(error, EEXIST, "cannot create %s: it and %d numbered variants exist", wanted,
                     MAX_VARIANTS);
}

bool result_dir_claim(const struct run *run, const char *wanted, char claimed[PATH_MAX],
                      struct error *error)
{
    char directory[PATH_MAX], inside[PATH_MAX];
    if (!(wanted = base_path(run, wanted, inside, error)))
        return false;
    for (unsigned number = 1; number <= MAX_VARIANTS; number++) {
        enum owner owner = try_to_own(run, variant(wanted, number, directory));
        if (owner == OWNER_US && join_result(run, directory))
            return text_format(claimed, PATH_MAX, "%s", directory);
        if (owner == OWNER_NONE || (owner == OWNER_US && errno != EEXIST))
            return error_set_errno(error, "cannot create %s", directory);
    }
    return fail_without_variant(wanted, error);
}

bool result_dir_predict(const char *out, const char *default_name, char path[PATH_MAX],
                        struct error *error)
{
    struct launch launch;
    struct run *run = &launch.run;
    char inside[PATH_MAX];
    launch_describe(&launch, &(struct settings){0}, default_name);
    TEXT_FORMAT(run->name, "%.*s", NAME_MAX - 1, default_name);
    result_name_set_paths(run, out ?: "", "");
    const char *wanted = base_path(run, run->result, inside, error);
    if (!wanted)
        return false;
    for (unsigned number = 1; number <= MAX_VARIANTS; number++)
        if (!is_in_use(variant(wanted, number, path)))
            return true;
    return fail_without_variant(wanted, error);
}

bool result_dir_is_lost(const struct run *run, const char *directory)
{
    enum owner owner = read_owner(run, directory);
    return owner != OWNER_US && owner != OWNER_UNREADABLE;
}

/* Finds the run's key in `wanted`, or in a directory beside it whose name starts with `prefix`. */
static bool find_beside(const struct run *run, const char *wanted, const char *prefix,
                        char found[PATH_MAX])
{
    char parent[PATH_MAX];
    AUTO_DIR *listing =
        opendir(TEXT_FORMAT(parent, "%.*s", (int)(basename(wanted) - wanted), wanted));
    if (listing && read_owner(run, variant(wanted, 1, found)) == OWNER_US)
        return true;
    for (const char *name; (name = system_next_entry(listing));)
        if (strncmp(name, prefix, strlen(prefix)) == 0 &&
            read_owner(run, text_format(found, PATH_MAX, "%s%s", parent, name)) == OWNER_US)
            return true;
    return false;
}

bool result_dir_find(const struct run *run, char found[PATH_MAX])
{
    char inside[PATH_MAX];
    TEXT_FORMAT(inside, "%s/%s", run->result, run->name);
    /* In a heterogeneous job, srun and the tasks may differ about the job's id. */
    return find_beside(run, run->result, basename(run->result), found) ||
           find_beside(run, run->is_named_by_user ? inside : run->result, RESULT_PREFIX, found) ||
           find_beside(run, run->fallback_result, RESULT_PREFIX, found);
}
