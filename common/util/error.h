/* Why a call failed. A function that can fail takes a `struct error *` last, and sets it exactly if
 * it fails. The pointer may be NULL, here too. Setting an error replaces what it held.
 *
 * The code is the errno of the system call that failed, or else one of these:
 *
 *   ENOENT     absent                     EINVAL     bad input from the user
 *   EACCES     forbidden                  EBADMSG    damaged or foreign data
 *   EEXIST     something is in the way    ESTALE     changed while it was read
 *   ENODATA    not measured               ENOTSUP    beyond this build, release or machine
 *   ENOMEM     out of memory              EOVERFLOW  more than a format or a limit allows
 *   ETIMEDOUT  no answer in time          EIO        another program or a library failed
 *
 * or another errno value in its usual meaning. */
#pragma once

#include <errno.h>
#include <stdbool.h>

struct error {
    int code; /* never 0 once it is set */
    /* Names the thing, the cause and the way out, without the "profile-hpc: " prefix. */
    char message[4096];
};

/* For an error whose code is tested later. Unlike `= {0}`, it does not write the whole message. */
static inline void error_clear(struct error *error)
{
    error->code = 0;
    error->message[0] = 0;
}

/* These return false, and leave errno as it was. "%m" works in a format. */
__attribute__((format(printf, 3, 4))) bool error_set(struct error *error, int code,
                                                     const char *format, ...);
/* Takes the code from errno, and ends the message with ": " and strerror(errno). */
__attribute__((format(printf, 2, 3))) bool error_set_errno(struct error *error, const char *format,
                                                           ...);
/* Puts words before the message of an error that is set, and keeps its code. */
__attribute__((format(printf, 2, 3))) bool error_prefix(struct error *error, const char *format,
                                                        ...);
bool error_copy(struct error *error, const struct error *from);
