/* An archive that a browser adds to a catalogue. It gets its name only once it is complete and
 * opens as a result, and it never replaces a file. It may take half of the free space, so that jobs
 * can still write. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

struct upload;

/* Fails if the name is not that of an archive, or the size is too large. */
struct upload *upload_start(const char *directory, const char *name, uint64_t size,
                            struct error *error);
/* A failure is reported by upload_finish(). */
void upload_add(struct upload *upload, const void *data, size_t size);
bool upload_finish(struct upload *upload, struct error *error);
/* Removes the temporary file. */
void upload_free(struct upload *upload);
