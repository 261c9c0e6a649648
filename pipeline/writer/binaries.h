/* The binaries that samples ran through. One that is deleted or replaced during the run must still
 * get into the result, but an open file would keep the job from unmounting its file system or
 * getting its space back. So each is copied into memory when it is first seen, and closed. Only
 * the operating system's stay open, and those that are too large, until they are in the result. */
#pragma once

#include <sys/stat.h>

#include "common/util/binary_id.h"
#include "common/util/bytes.h"
#include "common/util/readers.h"
#include "pipeline/session/session.h"

struct sampled_binary {
    char *path; /* NULL for an id that is not in use */
    char id[BINARY_ID_SIZE];
    pid_t pid;              /* of a process that mapped it */
    int fd;                 /* -1 if it is not open */
    struct stat status;     /* of the original, when it was opened */
    struct readers readers; /* of the original, at that time */
    bool is_shared;         /* `finish` will find it on any node, if it stays as it is */
    bool is_on_fuse;        /* even close() then waits for the server */
    bool is_examined;       /* by binaries_release */
    bool is_in_memory;      /* `file` is a copy */
    bool was_dropped;       /* it was closed without a copy, and has to be opened again */
};

struct binaries {
    struct buffer table; /* struct sampled_binary, by module id */
    uint32_t count;
    uint64_t memory_used;
    bool never_opens; /* set if the binaries may be on a file system that does not answer */
};

static inline struct sampled_binary *binaries_at(const struct binaries *binaries, uint32_t module)
{
    struct sampled_binary *table = (struct sampled_binary *)binaries->table.data;
    return module < binaries->count && table[module].path ? &table[module] : NULL;
}

/* Whether binaries_open_new has anything to do. */
bool binaries_have_new_modules(const struct binaries *binaries, struct arena *arena);

/* Opens the binaries of the modules that were added to the arena since the last call. */
void binaries_open_new(struct binaries *binaries, struct arena *arena);

/* Replaces the open files by copies in memory, as far as there is room. */
void binaries_release(struct binaries *binaries, const struct node_session *session);

/* Whether a file is still open that the job may want to unmount, or that it has deleted. */
bool binaries_pin_job_files(const struct binaries *binaries, const struct node_session *session);

/* Closes such files without a copy, if the process that mapped them has ended. */
void binaries_drop(struct binaries *binaries, const struct node_session *session);

/* Copies into the result those that `finish` might not find where they were. */
void binaries_copy_to_result(struct binaries *binaries, struct node_session *session);

void binaries_free(struct binaries *binaries);
