/* Errors and messages for code that cannot use GLib. */
#pragma once

#include <stdbool.h>

/* Names the thing, the cause and the way out, without the "profile-hpc: " prefix. */
struct failure {
    char message[1024];
};

/* Fills in the failure, if there is one to fill in, and returns false. "%m" works. */
__attribute__((format(printf, 2, 3))) bool fail(struct failure *failure, const char *format, ...);

/* Writes one "profile-hpc: " line to stderr in one piece, with control characters replaced. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
