#include "view/server/result_cache.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "common/format/layout.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "view/server/catalogue.h"

enum { MAX_OPEN = 3 };

struct result_cache {
    char *path; /* without links */
    bool is_catalogue;
    result_opener *open;
    GMutex lock;
    GQueue results; /* the latest first */
};

struct result_cache *result_cache_new(const char *path, result_opener *open, struct error *error)
{
    char *real = realpath(path, NULL);
    if (!real) {
        error_set_errno(error, "cannot open %s", path);
        return NULL;
    }
    struct result_cache *cache = g_new0(struct result_cache, 1);
    cache->path = real;
    cache->open = open;
    cache->is_catalogue = g_file_test(real, G_FILE_TEST_IS_DIR) && !catalogue_is_result(real);
    g_mutex_init(&cache->lock);
    if (cache->is_catalogue)
        return cache;
    g_autoptr(ResultRef) ref = result_cache_get(cache, NULL, false, error);
    if (ref)
        return cache;
    free(real);
    g_free(cache);
    return NULL;
}

const char *result_cache_directory(const struct result_cache *cache)
{
    return cache->is_catalogue ? cache->path : NULL;
}

void result_ref_release(struct result_ref *ref)
{
    if (!g_atomic_int_dec_and_test(&ref->references))
        return;
    struct database *db = ref->profile->db;
    profile_free(ref->profile);
    database_close(db);
    g_free(ref->path);
    g_free(ref);
}

static uint64_t hash_status(const char *path, const char *name, uint64_t seed)
{
    g_autofree char *file = g_build_filename(path, name, NULL);
    struct stat status;
    if (stat(file, &status) != 0)
        return seed;
    uint64_t facts[] = {status.st_ino, status.st_size, clock_from_timespec(status.st_mtim)};
    return XXH64(facts, sizeof facts, seed);
}

static uint64_t version_of(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR)
               ? hash_status(path, RESULT_MANIFEST, hash_status(path, RESULT_DATABASE, 0))
               : hash_status(path, NULL, 0);
}

bool result_ref_check(const struct result_ref *ref, struct error *error)
{
    if (version_of(ref->path) == ref->version)
        return mapping_check(error);
    return error_set(error, ESTALE, "%s was replaced while it was read; try again", ref->path);
}

/* The caller holds the lock, and gets the cache's reference. */
static struct result_ref *take_cached(struct result_cache *cache, const char *path)
{
    for (GList *link = cache->results.head; link; link = link->next) {
        struct result_ref *ref = link->data;
        if (strcmp(ref->path, path) == 0) {
            g_queue_delete_link(&cache->results, link);
            return ref;
        }
    }
    return NULL;
}

/* The caller holds the lock. */
static void cache_result(struct result_cache *cache, struct result_ref *ref)
{
    struct result_ref *replaced = take_cached(cache, ref->path);
    g_clear_pointer(&replaced, result_ref_release);
    g_atomic_int_inc(&ref->references);
    g_queue_push_head(&cache->results, ref);
    if (cache->results.length > MAX_OPEN)
        result_ref_release(g_queue_pop_tail(&cache->results));
}

static struct result_ref *find_cached(struct result_cache *cache, const struct result_ref *wanted,
                                      bool reopen_unfinished)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    g_autoptr(ResultRef) ref = take_cached(cache, wanted->path);
    if (!ref || ref->version != wanted->version || ref->changes != wanted->changes ||
        (reopen_unfinished && !database_is_complete(ref->profile->db)))
        return NULL;
    cache_result(cache, ref);
    return g_steal_pointer(&ref);
}

struct result_ref *result_cache_get(struct result_cache *cache, const char *name,
                                    bool reopen_unfinished, struct error *error)
{
    g_autofree char *path = g_build_filename(cache->path, cache->is_catalogue ? name : NULL, NULL);
    struct result_ref wanted = {
        .path = path, .references = 1, .version = version_of(path), .changes = mapping_begin()};
    struct result_ref *ref = find_cached(cache, &wanted, reopen_unfinished);
    if (ref)
        return ref;
    if (cache->is_catalogue && !catalogue_may_serve(cache->path, path, error))
        return NULL;
    /* Opening can run a whole reduction, so the lock is not held. */
    struct database *db = cache->open(path, error);
    if (!db) {
        mapping_check(error);
        return NULL;
    }
    ref = g_new(struct result_ref, 1);
    *ref = wanted;
    ref->profile = profile_new(db);
    ref->path = g_steal_pointer(&path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    cache_result(cache, ref);
    return ref;
}
