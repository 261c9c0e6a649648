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

struct library {
    char *path; /* without links */
    bool is_catalogue;
    result_opener *open;
    GMutex lock;
    GQueue loans; /* the latest first */
};

struct library *library_new(const char *path, result_opener *open, struct error *error)
{
    char *real = realpath(path, NULL);
    if (!real) {
        error_set_errno(error, "cannot open %s", path);
        return NULL;
    }
    struct library *library = g_new0(struct library, 1);
    library->path = real;
    library->open = open;
    library->is_catalogue = g_file_test(real, G_FILE_TEST_IS_DIR) && !is_result_directory(real);
    g_mutex_init(&library->lock);
    if (library->is_catalogue)
        return library;
    g_autoptr(Loan) loan = library_borrow(library, NULL, false, error);
    if (loan)
        return library;
    free(real);
    g_free(library);
    return NULL;
}

const char *library_directory(const struct library *library)
{
    return library->is_catalogue ? library->path : NULL;
}

void loan_return(struct loan *loan)
{
    if (!g_atomic_int_dec_and_test(&loan->references))
        return;
    struct database *db = loan->profile->db;
    profile_free(loan->profile);
    database_close(db);
    g_free(loan->path);
    g_free(loan);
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

bool loan_check(const struct loan *loan, struct error *error)
{
    if (version_of(loan->path) == loan->version)
        return mapping_check(error);
    return error_set(error, ESTALE, "%s was replaced while it was read; try again", loan->path);
}

/* Needs the lock. The caller gets the library's reference. */
static struct loan *take_open_loan(struct library *library, const char *path)
{
    for (GList *link = library->loans.head; link; link = link->next) {
        struct loan *loan = link->data;
        if (strcmp(loan->path, path) == 0) {
            g_queue_delete_link(&library->loans, link);
            return loan;
        }
    }
    return NULL;
}

/* Needs the lock. */
static void keep_loan(struct library *library, struct loan *loan)
{
    struct loan *replaced = take_open_loan(library, loan->path);
    g_clear_pointer(&replaced, loan_return);
    g_atomic_int_inc(&loan->references);
    g_queue_push_head(&library->loans, loan);
    if (library->loans.length > MAX_OPEN)
        loan_return(g_queue_pop_tail(&library->loans));
}

static struct loan *reuse_loan(struct library *library, const struct loan *wanted, bool afresh)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library->lock);
    g_autoptr(Loan) loan = take_open_loan(library, wanted->path);
    if (!loan || loan->version != wanted->version || loan->changes != wanted->changes ||
        (afresh && !database_is_whole(loan->profile->db)))
        return NULL;
    keep_loan(library, loan);
    return g_steal_pointer(&loan);
}

struct loan *library_borrow(struct library *library, const char *name, bool afresh,
                            struct error *error)
{
    g_autofree char *path =
        g_build_filename(library->path, library->is_catalogue ? name : NULL, NULL);
    struct loan wanted = {
        .path = path, .references = 1, .version = version_of(path), .changes = mapping_begin()};
    struct loan *loan = reuse_loan(library, &wanted, afresh);
    if (loan)
        return loan;
    if (library->is_catalogue && !catalogue_may_serve(library->path, path, error))
        return NULL;
    /* This can run a whole reduction, so it goes without the lock. */
    struct database *db = library->open(path, error);
    if (!db) {
        mapping_check(error);
        return NULL;
    }
    loan = g_new(struct loan, 1);
    *loan = wanted;
    loan->profile = profile_new(db);
    loan->path = g_steal_pointer(&path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library->lock);
    keep_loan(library, loan);
    return loan;
}
