/* Binary analysis: from addresses in a binary to functions, inlined calls, loops and lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/model/scope.h"
#include "common/util/error.h"
#include "common/util/readers.h"

#define NO_SCOPE UINT32_MAX

/* The scopes of one binary, as a forest of functions. It depends on the binary and the addresses
 * alone, never on the number of threads. */
struct structure;

struct binary_request {
    const char *path; /* where it ran from */
    const char *id; /* as in nodefile.h. A file with another id is never used. NULL accepts any. */
    const char *copy;          /* a kept copy, or NULL */
    const uint64_t *addresses; /* sorted, without repeats; NULL asks for the whole binary */
    size_t address_count;

    /* The answer, which the caller frees. A binary that is gone, changed or damaged still gets one,
     * with a warning and with names such as "libfoo.so+0x1a80". */
    struct structure *structure;
};

/* Answers all requests, on OpenMP's threads. */
void structure_analyse(struct binary_request *requests, size_t count);
void structure_free(struct structure *structure);

/* The request's id if it had one, even where the binary was gone. */
const char *structure_id(const struct structure *structure);
/* A sentence on what is missing and why, or NULL. It is saved with the structure. */
const char *structure_warning(const struct structure *structure);
/* Who could read the files that it was made of. */
const struct readers *structure_readers(const struct structure *structure);
uint32_t structure_scope_count(const struct structure *structure);
const struct scope *structure_scope(const struct structure *structure, uint32_t scope);
/* A lower number, or NO_SCOPE for a function. */
uint32_t structure_parent(const struct structure *structure, uint32_t scope);
/* The innermost scope at an address. NO_SCOPE only for an address that was not asked for. */
uint32_t structure_find(const struct structure *structure, uint64_t address);

/* Sets facts[i] to those of the one instruction that starts at the request's i-th address: all
 * zero if there is none. Fails if the binary is gone or changed. */
bool structure_instruction_facts(const struct binary_request *request, struct loop_facts *facts,
                                 struct error *error);

/* One file holds any number of structures. It is written for those who may read all of them.
 * Loading returns an array that owns them, whose readers the caller limits to those of the file. */
bool structures_save(struct structure *const *structures, size_t count, const char *path,
                     struct error *error);
GPtrArray *structures_load(GBytes *file, const char *name, struct error *error);
void structures_limit_readers(GPtrArray *structures, const struct readers *readers);

/* Where a scope's source file is now, or NULL. `source_map` is "OLD=NEW[:OLD=NEW]..." or NULL,
 * and `binary` the path of the binary that names the file. The caller frees the path. */
char *source_locate(const char *file, const char *binary, const char *source_map);
