/* What a binary is known by, wherever it lies. Needs libc and xxHash only. */
#pragma once

#include <stdbool.h>

enum { BINARY_ID_SIZE = 129 }; /* with the NUL */

/* The GNU build id of an open file in hex, or else "xxh-" and the XXH3-128 of its whole content in
 * hex. Leaves the file's offset alone and maps nothing, so a file that shrinks meanwhile does no
 * harm. If the file cannot be read, it returns false with errno set and the id "". */
bool binary_id(int fd, char id[BINARY_ID_SIZE]);
