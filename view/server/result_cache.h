/* The open results of a server, which serves one result or a catalogue. Safe on several
 * threads. */
#pragma once

#include "common/util/error.h"
#include "view/query/profile.h"

typedef struct database *result_opener(const char *path, struct error *error);

struct result_cache;
struct result_cache *result_cache_new(const char *path, result_opener *open, struct error *error);

/* The directory, if it is a catalogue; else NULL. */
const char *result_cache_directory(const struct result_cache *cache);

/* A reference to an open result, from result_cache_get(). `name` is its path in the catalogue,
 * and is ignored without one. A result is opened again if its files have changed, or with
 * `reopen_unfinished` if its job was still running. */
struct result_ref {
    struct profile *profile;
    char *path;
    int references;
    uint64_t version; /* changes when the result's files are replaced */
    unsigned changes; /* what mapping_begin returned before it was opened */
};
struct result_ref *result_cache_get(struct result_cache *cache, const char *name,
                                    bool reopen_unfinished, struct error *error);
/* Fails if the result's files changed since result_cache_get(), so that what this thread has
 * read of them cannot be trusted. */
bool result_ref_check(const struct result_ref *ref, struct error *error);
void result_ref_release(struct result_ref *ref);
typedef struct result_ref ResultRef;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResultRef, result_ref_release)
