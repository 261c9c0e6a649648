/* Small conveniences over libc, for code that must do without GLib. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static inline void system_free(void *pointer)
{
    free(*(void **)pointer);
}

static inline void system_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void system_closedir(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

#define AUTO_FREE __attribute__((cleanup(system_free)))
#define AUTO_FD __attribute__((cleanup(system_close))) int
#define AUTO_DIR __attribute__((cleanup(system_closedir))) DIR

/* Returns `text`, which is "" if the result does not fit: a cut path would name another file. */
__attribute__((format(printf, 3, 4))) char *text_format(char *text, size_t size, const char *format,
                                                        ...);
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)

/* Like openat, but closed on exec, and never in the place of a standard stream that is closed. */
int system_open(int directory, const char *name, int flags, unsigned mode);

/* Reads the start of a file as a string. False if it cannot be read. */
bool system_read_text(const char *path, char *text, size_t size);

/* False, with errno set, unless all was written. */
bool system_write_all(int fd, const void *data, size_t size);

/* Makes the directories that lead to `path`. False, with errno set, on failure. */
bool system_make_parents(const char *path);
/* Like `rm -rf`. It follows no link. */
void system_remove_tree(const char *path);

/* Closes all descriptors but those in `kept`, and opens /dev/null for each closed standard stream.
 */
void system_close_fds_except(const int *kept, size_t count);

/* The next name in a directory, but for "." and "..". NULL at the end or without a listing. */
const char *system_next_entry(DIR *listing);

bool system_is_network_fs(const char *path);
bool system_is_fuse(const char *path);

void system_sleep(uint64_t nanoseconds);

/* Takes an exclusive flock. False, with errno set, if that takes over `timeout` nanoseconds. */
bool system_flock(int fd, uint64_t timeout);
