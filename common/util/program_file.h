/* Whether the collector is to go into a program that is about to start. Allocates nothing, since
 * the collector asks between vfork and exec. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Finds a program as execvp would. */
bool program_file_find(const char *name, char path[PATH_MAX]);

/* Whether it is a 32-bit program, or a script for one. Its loader would complain of our libraries.
 * `path` is relative to the descriptor `directory`. */
bool program_file_is_32_bit(int directory, const char *path);

/* Whether one of the patterns of the setting `exclude` matches. Each ends with a newline. */
bool program_file_is_excluded(const char *patterns, const char *path);

#define PROGRAM_IS_EXCLUDED "the setting 'exclude' names this program"
#define PROGRAM_IS_32_BIT "it is a 32-bit program, and the collector is 64-bit"

/* AddressSanitizer refuses to start behind a preloaded library unless it has this option. */
#define ASAN_VARIABLE "ASAN_OPTIONS"
#define ASAN_OPTION "verify_asan_link_order=0"
