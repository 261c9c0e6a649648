#include "pipeline/session/completion.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/util/system.h"

/* Each node has two empty files in this directory: its counter, NODE=ENDED_TASKS, which it renames
 * as tasks end, and its reservation, FIRST_RANK,TASKS. readdir() can show a file twice while it is
 * being renamed, so the nodes are counted by their reservations. */
#define MARKERS ".running"
/* The node that succeeds in renaming MARKERS to this is the one that runs `finish`. */
#define ENDED_MARKERS ".ended"

bool completion_is_needed(const struct run *run)
{
    return !run->has_epilog && run->rank_count > 1;
}

bool completion_create(const char *result)
{
    char markers[PATH_MAX];
    return mkdir(TEXT_FORMAT(markers, "%s/" MARKERS, result), ACCESSPERMS) == 0 || errno == EEXIST;
}

static char *counter_path(const struct run *run, const char *result, uint32_t ended,
                          char path[PATH_MAX])
{
    return text_format(path, PATH_MAX, "%s/" MARKERS "/%s=%u", result, run->node, ended);
}

static bool create_empty(const char *path)
{
    AUTO_FD fd = system_open(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
    return fd >= 0;
}

/* Fails with EEXIST if other nodes have reserved this node's first rank, or all ranks. They belong
 * to an earlier run that had the same key, and was killed. */
static bool reserve_ranks(const struct run *run, const char *markers)
{
    char path[PATH_MAX];
    uint32_t own = run->is_local_count_exact ? run->local_count : 1;
    uint64_t tasks = own, nodes = 1;
    AUTO_DIR *listing = opendir(markers);
    for (const char *name; (name = system_next_entry(listing));) {
        const char *comma = strchr(name, ',');
        nodes += comma != NULL;
        tasks += comma ? strtoul(comma + 1, NULL, 10) : 0;
    }
    errno = EEXIST;
    if (nodes > 1 && (tasks > run->rank_count || (run->node_count && nodes > run->node_count)))
        return false;
    return create_empty(TEXT_FORMAT(path, "%s/%u,%u", markers, run->first_rank, own));
}

bool completion_register(const struct run *run, const char *result, const char *node_file)
{
    char markers[PATH_MAX], counter[PATH_MAX];
    if (!create_empty(counter_path(run, result, 0, counter)))
        return false;
    bool has_file = access(node_file, F_OK) == 0;
    if (!has_file && reserve_ranks(run, TEXT_FORMAT(markers, "%s/" MARKERS, result)))
        return true;
    int cause = has_file ? EEXIST : errno;
    unlink(counter);
    errno = cause;
    return false;
}

static uint64_t count_ended_tasks(const char *markers)
{
    AUTO_DIR *listing = opendir(markers);
    uint64_t sum = 0;
    for (const char *name; (name = system_next_entry(listing));)
        sum += strtoul(strrchr(name, '=') ? strrchr(name, '=') + 1 : "", NULL, 10);
    return sum;
}

bool completion_report(const struct run *run, const char *result, uint32_t reported, uint32_t ended)
{
    char old[PATH_MAX], new[PATH_MAX];
    if (!completion_is_needed(run))
        return !run->has_epilog;
    /* Each node renames its counter before it reads the others, so the last one sees them all. */
    if (rename(counter_path(run, result, reported, old), counter_path(run, result, ended, new)) ||
        count_ended_tasks(TEXT_FORMAT(old, "%s/" MARKERS, result)) <
            (run->is_node_only ? run->local_count : run->rank_count) ||
        rename(old, TEXT_FORMAT(new, "%s/" ENDED_MARKERS, result)))
        return false;
    AUTO_DIR *listing = opendir(new);
    for (const char *name; (name = system_next_entry(listing));)
        unlinkat(dirfd(listing), name, 0);
    rmdir(new);
    return true;
}
