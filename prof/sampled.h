/* The analysis of the code that a run sampled. It is kept in structure.phpc, so that a reduction
 * can be repeated quickly, and after the binaries are gone. */
#pragma once

#include "common/util/error.h"
#include "prof/merge.h"
#include "struct/struct.h"

/* Starts as {0}. */
struct sampled_code {
    struct structure **of_module; /* by module of the merged tree; NULL where it has no address */
    uint32_t *scope_of;           /* for each live frame with an address, its innermost scope */
    GPtrArray *saved, *analysed;  /* own the structures */
    struct readers readers;       /* who may read those of `of_module` */
};
void sampled_clear(struct sampled_code *sampled);

/* For each binary, takes the structure from `given` (which may be NULL), else the one saved in the
 * result if that covers all addresses and `afresh` is false, else analyses the binary. The
 * structures' warnings go to the merged tree. */
bool sampled_find(struct sampled_code *sampled, struct merged_cct *merged, const char *directory,
                  const GPtrArray *given, bool afresh, struct error *error);

/* Does the work of `profile-hpc struct DIR`. Appends texts to `warnings`, which must free them.
 * The returned array owns its struct structure. */
GPtrArray *sampled_analyse(const char *directory, GPtrArray *warnings, struct error *error);

/* Where the result would keep a copy of a binary, or NULL if its id is no file name. */
char *sampled_binary_copy_path(const char *directory, const char *id);
