/* Small conveniences over libc, in place of GLib's. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static inline void release_memory(void *pointer)
{
    free(*(void **)pointer);
}

static inline void release_file(const int *file)
{
    if (*file >= 0)
        close(*file);
}

static inline void release_listing(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

#define AUTO_FREE __attribute__((cleanup(release_memory)))
#define AUTO_FILE __attribute__((cleanup(release_file))) int
#define AUTO_LISTING __attribute__((cleanup(release_listing))) DIR

/* Returns `text`, which is "" if the result does not fit: a cut path would name another file. */
__attribute__((format(printf, 3, 4))) char *print_to(char *text, size_t size, const char *format,
                                                     ...);
#define PRINT_TO(array, ...) print_to(array, sizeof(array), __VA_ARGS__)

/* Like openat, but closed on exec, and never in the place of a standard stream that is closed. */
int open_file(int directory, const char *name, int flags, unsigned mode);

/* Reads the start of a file as a string. False if it cannot be read. */
bool read_text(const char *path, char *text, size_t size);

/* Closes all files but those in `kept`, and leads each closed standard stream to /dev/null. */
void close_files_except(const int *kept, size_t count);

/* The next name in a directory, but for "." and "..". NULL at the end or without a listing. */
const char *next_name(DIR *listing);

/* Finds a program as execvp would. */
bool find_program(const char *name, char path[PATH_MAX]);

bool is_on_network(const char *path);
bool is_on_fuse(const char *path);

void pause_for(uint64_t nanoseconds);

/* Takes an exclusive flock. False, with errno set, if that takes over `patience` nanoseconds. */
bool lock_within(int file, uint64_t timeout);
