/* Mapped files that others may overwrite, cut short or, on NFS, replace while they are read.
 *
 * Touching a page that is gone does not raise SIGBUS: it reads as zeros. So whoever parses a
 * mapping must tolerate any bytes at any time, and calls mapping_check before showing or publishing
 * what came of it. Needs libc only, and is safe on several threads. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

struct mapping {
    const uint8_t *data; /* a zero follows its last page, which ends any string */
    size_t size;
};

enum mapping_kind {
    MAPPING_FIXED,
    MAPPING_LOG, /* to append to it is no change */
};

/* Maps all of `fd`, which is the regular file at `path`, and may then be closed. Installs a handler
 * for SIGBUS and unblocks that signal in the calling thread. NULL with errno set on failure. */
struct mapping *mapping_open(int fd, const char *path, enum mapping_kind kind);
void mapping_close(struct mapping *mapping);

/* Turns a stretch into a writable copy, for a library that checks it once and then relies on it. */
bool mapping_copy_range(struct mapping *mapping, int fd, uint64_t offset, uint64_t size);

/* Between a call with true and one with false, a lost page of any other mapping also reads as zeros
 * and counts as a change. That is for a library that maps files itself. Calls may overlap. */
void mapping_cover_libraries(bool is_covered);

/* Starts a piece of work on this thread, to which earlier changes do not matter. Returns how many
 * there were: data that was read under a lower number may be wrong. */
unsigned mapping_begin(void);

/* Fails if any file has changed while it was mapped, by any thread, since this thread's last
 * mapping_begin or else the start of the process. Given an error that is already set, it then
 * replaces that, as the change may have been its cause. */
bool mapping_check(struct error *error);
