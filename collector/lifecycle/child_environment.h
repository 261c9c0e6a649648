/* The environment with which a profiled program starts another. */
#pragma once

#include <stdbool.h>

struct child_program {
    int directory; /* the descriptor that `path` is relative to */
    const char *path;
    bool is_searched; /* for in PATH */
};

/* Whether the collector must stay out of a program. If so, the result has been told why. */
bool child_is_exempt(const struct child_program *program);

/* Calls `start` with the environment, mended where it has our preloads: without them for an exempt
 * program, and without those that a container's root does not have, of which the loader would
 * complain on stderr. Allocates only on the stack. */
int child_environment_use(char *const *environment, bool is_exempt,
                          int (*start)(char *const *environment, const void *data),
                          const void *data);
