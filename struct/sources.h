/* The paths of source files. struct.h has the function that finds them again. */
#pragma once

/* One path, without "." and "..", from a file's name in the debug information and the directory
 * that it was compiled in, which can be relative or NULL. The caller frees it. */
char *source_path(const char *directory, const char *file);
