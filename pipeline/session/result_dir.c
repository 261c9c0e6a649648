#include "pipeline/session/result_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/format/blockfile.h"
#include "common/format/layout.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/system.h"

/* While a run without an epilog lasts, each node has two empty files here: NODE=ENDED_TASKS, which
 * it renames as tasks end, and its reservation, FIRST_RANK,TASKS. A listing can show a file twice
 * while it is being renamed, so only the reservations can count the nodes. */
#define TALLY ".running"
#define TALLY_TAKEN ".ended"

enum { MAX_VARIANTS = 100000, KEY_READ_ATTEMPTS = 12 };
enum owner { OWNER_NONE, OWNER_US, OWNER_OTHER, OWNER_UNKNOWN, OWNER_BARRED };

static bool has_tally(const struct run *run)
{
    return !run->has_epilog && run->rank_count > 1;
}

static char *tally_entry(const struct run *run, const char *directory, uint32_t ended,
                         char path[PATH_MAX])
{
    return text_format(path, PATH_MAX, "%s/" TALLY "/%s=%u", directory, run->node, ended);
}

char *result_dir_node_file(const struct run *run, const char *directory, char path[PATH_MAX])
{
    return text_format(path, PATH_MAX, "%s/" RESULT_NODES "/%s" BLOCK_FILE_SUFFIX, directory,
                       run->node);
}

void result_dir_remove_temporaries(const struct run *run, const char *directory)
{
    char path[PATH_MAX], prefix[NAME_MAX];
    TEXT_FORMAT(prefix, TEMPORARY_PREFIX "%s" BLOCK_FILE_SUFFIX "-", run->node);
    AUTO_DIR *listing = opendir(TEXT_FORMAT(path, "%s/" RESULT_NODES, directory));
    for (const char *name; (name = system_next_entry(listing));)
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            unlinkat(dirfd(listing), name, 0);
}

static char *variant(const char *wanted, unsigned number, char path[PATH_MAX])
{
    return number == 1 ? text_format(path, PATH_MAX, "%s", wanted)
                       : text_format(path, PATH_MAX, "%s-%u", wanted, number);
}

/* Opening a directory makes an NFS client forget which names it found missing there. */
static void refresh(const char *directory)
{
    int file = system_open(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY, 0);
    system_close(&file);
}

static enum owner read_owner(const struct run *run, const char *directory)
{
    char path[PATH_MAX], key[sizeof run->key + 1];
    refresh(directory);
    if (!system_read_text(TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, directory), key, sizeof key))
        return errno == ENOENT ? OWNER_NONE : OWNER_BARRED;
    if (!*key)
        return OWNER_UNKNOWN;
    key[strcspn(key, "\n")] = 0;
    return strcmp(key, run->key) == 0 ? OWNER_US : OWNER_OTHER;
}

/* For a key that another node is still writing. */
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

static void make_parents(const char *path)
{
    char parent[PATH_MAX];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));)
        mkdir(TEXT_FORMAT(parent, "%.*s", (int)(slash - path), path), ACCESSPERMS);
}

static bool make_directory(const char *path)
{
    return mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST;
}

/* OWNER_NONE, with errno set, if the directory cannot be made. */
static enum owner write_owner(const struct run *run, const char *directory)
{
    char path[PATH_MAX], line[sizeof run->key + 1];
    if (!make_directory(directory) && errno == ENOENT)
        make_parents(directory);
    if (!make_directory(directory))
        return OWNER_NONE;
    int file = system_open(AT_FDCWD, TEXT_FORMAT(path, "%s/" RESULT_RUN_KEY, directory),
                           O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
    if (file < 0 && errno == EEXIST)
        return await_owner(run, directory);
    ssize_t size = (ssize_t)strlen(TEXT_FORMAT(line, "%s\n", run->key));
    bool written = file >= 0 && write(file, line, size) == size;
    if (file >= 0 && close(file) == 0 && written)
        return OWNER_US;
    int cause = errno;
    unlink(path);
    rmdir(directory);
    errno = cause;
    return OWNER_NONE;
}

/* Whether something without a key would be overwritten or mixed with. */
static bool is_in_use(const char *directory)
{
    char archive[PATH_MAX];
    struct stat status;
    AUTO_DIR *listing = opendir(directory);
    return (listing ? system_next_entry(listing) != NULL : lstat(directory, &status) == 0) ||
           lstat(TEXT_FORMAT(archive, "%s" ARCHIVE_SUFFIX, directory), &status) == 0;
}

static enum owner settle_owner(const struct run *run, const char *directory)
{
    enum owner owner = read_owner(run, directory);
    if (owner == OWNER_BARRED && access(directory, F_OK) != 0)
        return OWNER_NONE; /* the way to it is barred, and so is the way to its variants */
    if (owner == OWNER_NONE && !is_in_use(directory))
        return write_owner(run, directory);
    /* What is in it may have come from another of our nodes, just now. */
    if (owner == OWNER_NONE)
        owner = read_owner(run, directory);
    if (owner == OWNER_UNKNOWN)
        return await_owner(run, directory);
    return owner == OWNER_US ? OWNER_US : OWNER_OTHER;
}

static bool create_empty(const char *path)
{
    AUTO_FD file = system_open(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
    return file >= 0;
}

static bool has_measurements(const char *directory)
{
    char path[PATH_MAX];
    AUTO_DIR *listing = opendir(TEXT_FORMAT(path, "%s/" RESULT_NODES, directory));
    return system_next_entry(listing) ||
           access(TEXT_FORMAT(path, "%s/" RESULT_MANIFEST, directory), F_OK) == 0;
}

/* Fails with EEXIST if other nodes have reserved this node's first rank, or all ranks. Those are
 * of an earlier run that had the same key, and was killed. */
static bool reserve_ranks(const struct run *run, const char *tally)
{
    char path[PATH_MAX];
    uint32_t own = run->is_local_count_exact ? run->local_count : 1;
    uint64_t tasks = own, nodes = 1;
    AUTO_DIR *listing = opendir(tally);
    for (const char *name; (name = system_next_entry(listing));) {
        const char *comma = strchr(name, ',');
        nodes += comma != NULL;
        tasks += comma ? strtoul(comma + 1, NULL, 10) : 0;
    }
    errno = EEXIST;
    if (nodes > 1 && (tasks > run->rank_count || (run->node_count && nodes > run->node_count)))
        return false;
    return create_empty(TEXT_FORMAT(path, "%s/%u,%u", tally, run->first_rank, own));
}

/* Fails with EEXIST if the result has the same key, but no room for this node: it is of an earlier
 * `run` in the same launch, or of an earlier launch whose ids have come again. */
static bool take_place(const struct run *run, const char *directory)
{
    char path[PATH_MAX], tally[PATH_MAX], entry[PATH_MAX];
    if (!make_directory(TEXT_FORMAT(path, "%s/" RESULT_NODES, directory)))
        return false;
    if (!has_tally(run))
        return true;
    /* The tally is made before the first node file, and removed when the last rank has ended. */
    bool has_begun = has_measurements(directory);
    TEXT_FORMAT(tally, "%s/" TALLY, directory);
    if (!has_begun && !make_directory(tally))
        return false;
    refresh(directory);
    if (!create_empty(tally_entry(run, directory, 0, entry))) {
        errno = errno == ENOENT && has_begun ? EEXIST : errno;
        return false;
    }
    bool has_file = access(result_dir_node_file(run, directory, path), F_OK) == 0;
    if (!has_file && reserve_ranks(run, tally))
        return true;
    int cause = has_file ? EEXIST : errno;
    unlink(entry);
    errno = cause;
    return false;
}

/* A directory of the user's own files. A node that claims one makes the key first, so a directory
 * that has anything in it and then no key is no result in the making. */
static bool is_users_folder(const struct run *run, const char *directory)
{
    char nodes[PATH_MAX];
    AUTO_DIR *listing = opendir(directory);
    return system_next_entry(listing) && read_owner(run, directory) == OWNER_NONE &&
           access(TEXT_FORMAT(nodes, "%s/" RESULT_NODES, directory), F_OK) != 0;
}

bool result_dir_claim(const struct run *run, const char *wanted, char claimed[PATH_MAX],
                      struct error *error)
{
    char directory[PATH_MAX], inside[PATH_MAX];
    if (run->is_named_by_user && is_users_folder(run, wanted))
        wanted = TEXT_FORMAT(inside, "%s/%s", wanted, run->name);
    if (!*wanted)
        return error_set(error, ENOENT,
                         "the working directory is gone, or the result's path is too long");
    for (unsigned number = 1; number <= MAX_VARIANTS; number++) {
        enum owner owner = settle_owner(run, variant(wanted, number, directory));
        if (owner == OWNER_US && take_place(run, directory))
            return text_format(claimed, PATH_MAX, "%s", directory);
        if (owner == OWNER_NONE || (owner == OWNER_US && errno != EEXIST))
            return error_set_errno(error, "cannot create %s", directory);
    }
    return error_set(error, EEXIST, "cannot create %s: it and %d numbered variants exist", wanted,
                     MAX_VARIANTS);
}

bool result_dir_is_lost(const struct run *run, const char *directory)
{
    enum owner owner = read_owner(run, directory);
    return owner != OWNER_US && owner != OWNER_BARRED;
}

/* Looks at the directories beside `wanted` whose names start with `prefix`. */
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

static uint64_t sum_tally(const char *tally)
{
    AUTO_DIR *listing = opendir(tally);
    uint64_t sum = 0;
    for (const char *name; (name = system_next_entry(listing));)
        sum += strtoul(strrchr(name, '=') ? strrchr(name, '=') + 1 : "", NULL, 10);
    return sum;
}

bool completion_report(const struct run *run, const char *directory, uint32_t reported,
                       uint32_t ended)
{
    char old[PATH_MAX], new[PATH_MAX];
    if (!has_tally(run))
        return !run->has_epilog;
    /* Each node changes the tally before it reads it, so the last to change it sees it all. */
    if (rename(tally_entry(run, directory, reported, old),
               tally_entry(run, directory, ended, new)) ||
        sum_tally(TEXT_FORMAT(old, "%s/" TALLY, directory)) <
            (run->is_node_only ? run->local_count : run->rank_count) ||
        rename(old, TEXT_FORMAT(new, "%s/" TALLY_TAKEN, directory)))
        return false;
    AUTO_DIR *listing = opendir(new);
    for (const char *name; (name = system_next_entry(listing));)
        unlinkat(dirfd(listing), name, 0);
    rmdir(new);
    return true;
}
