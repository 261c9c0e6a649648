/* A file or directory that appears whole or not at all. It is written beside its final path as
 * ".writing-NAME-DIGITS", and then renamed. Needs libc only; threads may write different files.
 *
 *     AUTO_ATOMIC_FILE file = {0};
 *     return atomic_file_create(&file, path, 0, &readers, error) &&
 *            atomic_file_write(&file, data, size, error) && atomic_file_publish(&file, error);
 *
 * A file is synced before the rename exactly if a crash could otherwise lose data: if it replaces
 * another, or is ATOMIC_FILE_DURABLE. Any other can be made again. */
#pragma once

#include <dirent.h>
#include <stddef.h>

#include "common/util/error.h"
#include "common/util/readers.h"

#define TEMPORARY_PREFIX ".writing-"

/* A temporary that has not changed for so many seconds was left by a writer that was killed. */
enum { ATOMIC_FILE_STALE_AGE = 15 * 60 };

enum atomic_file_flag {
    ATOMIC_FILE_DIRECTORY = 1,  /* also serves as scratch space, if it is never published */
    ATOMIC_FILE_DURABLE = 2,    /* its content cannot be made again */
    ATOMIC_FILE_NO_REPLACE = 4, /* publishing fails with EEXIST if a file has the path */
    ATOMIC_FILE_ONE_WRITER = 8, /* creating fails with EEXIST while another writer is at work */
};

/* Starts as {0}, and must not move in memory while it has a temporary name. */
struct atomic_file {
    char *path;
    char *temporary; /* NULL once it is published */
    int fd;          /* for reading and writing; -1 for a directory, and once it is closed */
    DIR *directory;  /* held open, so that no other directory can get its inode number */
    unsigned flags;
    struct atomic_file *next;
};

/* Closes the file, and removes it unless it was published. */
void atomic_file_clear(struct atomic_file *file);
#define AUTO_ATOMIC_FILE __attribute__((cleanup(atomic_file_clear))) struct atomic_file

/* At no moment can others than `readers` open the file. */
bool atomic_file_create(struct atomic_file *file, const char *path, unsigned flags,
                        const struct readers *readers, struct error *error);
bool atomic_file_write(struct atomic_file *file, const void *data, size_t size,
                       struct error *error);
/* Syncs if need be, closes and renames. A log may then put its reopened descriptor in `fd`, append
 * and publish again, which only syncs and closes. */
bool atomic_file_publish(struct atomic_file *file, struct error *error);

/* Makes the directories that lead to `path`, unless atomic_file_abandon_all has removed them. */
bool atomic_file_make_parents(const char *path, struct error *error);

/* For a process that a signal is about to end: removes all its temporaries. From then on, other
 * threads block for good if they create or publish one. */
void atomic_file_abandon_all(void);

/* Remove the temporaries of any process that are at least `age` seconds old, as this release and
 * earlier ones name them: all that are in a directory, or those of one path. */
void atomic_file_sweep_directory(const char *directory, unsigned age);
void atomic_file_sweep(const char *path, unsigned age);
