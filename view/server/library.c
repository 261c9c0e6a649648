#include "view/server/library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/error.h"
#include "prof/manifest.h"
#include "view/server/catalogue.h"

enum { MOST_OPEN = 3 };

struct library {
    char *path; /* without links */
    bool is_catalogue;
    result_opener *open;
    GMutex lock;
    GQueue loans; /* the latest first */
};

struct library *library_new(const char *path, result_opener *open, GError **error)
{
    char *real = realpath(path, NULL);
    if (!real) {
        error_set(error, "cannot open %s: %s", path, g_strerror(errno));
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

static struct loan *open_loan(const struct library *library, const char *path, GError **error)
{
    if (library->is_catalogue && !catalogue_may_serve(library->path, path, error))
        return NULL;
    struct database *db = library->open(path, error);
    if (!db)
        return NULL;
    struct loan *loan = g_new(struct loan, 1);
    *loan = (struct loan){profile_new(db), g_strdup(path), 1};
    return loan;
}

struct loan *library_borrow(struct library *library, const char *name, bool afresh, GError **error)
{
    g_autofree char *path =
        g_build_filename(library->path, library->is_catalogue ? name : NULL, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library->lock);
    struct loan *loan = take_open_loan(library, path);
    if (loan && afresh && !database_is_whole(loan->profile->db))
        g_clear_pointer(&loan, loan_return);
    if (!loan && !(loan = open_loan(library, path, error)))
        return NULL;
    g_atomic_int_inc(&loan->references);
    g_queue_push_head(&library->loans, loan);
    if (library->loans.length > MOST_OPEN)
        loan_return(g_queue_pop_tail(&library->loans));
    return loan;
}
