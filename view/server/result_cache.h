/* What a server offers: one result, or those beneath a directory. Safe on several threads. */
#pragma once

#include "common/util/error.h"
#include "view/query/profile.h"

typedef struct database *result_opener(const char *path, struct error *error);

struct result_cache;
struct result_cache *result_cache_new(const char *path, result_opener *open, struct error *error);

/* The directory, if it is a catalogue; else NULL. */
const char *result_cache_directory(const struct result_cache *cache);

/* An open result, until it is given back. `name` is its path in the catalogue, and is not looked at
 * otherwise. `afresh` opens a job that was still running again. A result whose files have
 * changed is opened again too. */
struct result_ref {
    struct profile *profile;
    char *path;
    int references;
    uint64_t version; /* differs when other files have taken its place */
    unsigned changes; /* what mapping_begin returned before it was opened */
};
struct result_ref *result_cache_get(struct result_cache *cache, const char *name,
                                    bool reopen_unfinished, struct error *error);
/* Whether what this thread has read of it since it was borrowed can be trusted. */
bool result_ref_check(const struct result_ref *ref, struct error *error);
void result_ref_release(struct result_ref *ref);
typedef struct result_ref ResultRef;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResultRef, result_ref_release)
