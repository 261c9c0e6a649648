/* What a server offers: one result, or those beneath a directory. Safe on several threads. */
#pragma once

#include "common/util/error.h"
#include "view/query/profile.h"

typedef struct database *result_opener(const char *path, struct error *error);

struct library;
struct library *library_new(const char *path, result_opener *open, struct error *error);

/* The directory, if it is a catalogue; else NULL. */
const char *library_directory(const struct library *library);

/* An open result, until it is given back. `name` is its path in the catalogue, and is not looked at
 * otherwise. `afresh` opens a job that was still running again. A result whose files have
 * changed is opened again too. */
struct loan {
    struct profile *profile;
    char *path;
    int references;
    uint64_t version; /* differs when other files have taken its place */
    unsigned changes; /* what mapping_begin returned before it was opened */
};
struct loan *library_borrow(struct library *library, const char *name, bool afresh,
                            struct error *error);
/* Whether what this thread has read of it since it was borrowed can be trusted. */
bool loan_check(const struct loan *loan, struct error *error);
void loan_return(struct loan *loan);
typedef struct loan Loan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loan, loan_return)
