/* How far a result is finished. Every command decides that here, from one opening of the database
 * and one listing of the node files, each made when it is first needed.
 *
 * pipeline/writer/recover.c must do without GLib, and only asks whether there is a manifest. */
#pragma once

#include "common/database/database.h"
#include "common/files/result.h"
#include "common/util/error.h"

/* Starts as {0}. */
struct finish_status {
    struct result *result;
    const char *directory; /* or the archive */

    /* Use the functions below for these. */
    struct database *db;
    GArray *inputs;
    struct error db_error, inputs_error; /* a code of 0 without a value means not yet tried */
};
void finish_status_clear(struct finish_status *status);
#define AUTO_FINISH_STATUS __attribute__((cleanup(finish_status_clear))) struct finish_status

bool finish_status_open(struct finish_status *status, const char *path, struct error *error);

/* The database with its manifest, and the node files (struct input). The status owns both. */
struct database *finish_status_database(struct finish_status *status, struct error *error);
const GArray *finish_status_inputs(struct finish_status *status, struct error *error);

/* Closes the database, and keeps `db` instead. After NULL it is opened again when needed. */
void finish_status_set_database(struct finish_status *status, struct database *db);
/* The caller then owns the database. */
struct database *finish_status_take_database(struct finish_status *status, struct error *error);
/* Lists the node files again, which ends the life of the earlier array. Returns whether any has
 * come, gone or changed. */
bool finish_status_relist(struct finish_status *status);

/* Whether some rank has not ended, and a node file was written lately. */
bool finish_status_is_running(struct finish_status *status);

/* Whether a node file has come or changed since the database was made. If one is gone the answer is
 * no, since the database knows more than a new one would. */
bool finish_status_is_outdated(struct finish_status *status);

/* Whether there is no usable database, or it is outdated or lacks a node file that may be readable
 * now. Fails if there is a database that must not be replaced, such as one of a later release. */
bool finish_status_needs_reduction(struct finish_status *status, bool *is_needed,
                                   struct error *error);

/* Whether `finish` has nothing to do for the database and the manifest. */
bool finish_status_is_reduced(struct finish_status *status);

/* Whether a command that reads the result has to finish or preview it first. That is not so for an
 * archive, nor for a database that is there but cannot be opened, which is an error. */
bool finish_status_is_unfinished(struct finish_status *status);

/* Whether the summary, the page and `archive`, which may be NULL, were made with this manifest. */
bool finish_status_is_packed(struct finish_status *status, struct result *archive);
