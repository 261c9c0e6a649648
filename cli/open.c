#include "cli/open.h"

#include <unistd.h>

#include "common/files/interrupt.h"
#include "common/util/message.h"
#include "pipeline/finish/finish.h"
#include "pipeline/finish/placement.h"
#include "pipeline/finish/preview.h"
#include "prof/inputs.h"
#include "prof/manifest.h"

static struct database *open_unfinished(const char *directory, struct error *error)
{
    g_autoptr(GArray) inputs = inputs_list(directory, error);
    if (!inputs || !place_allows_reading(directory, inputs, error))
        return NULL;
    bool running = seems_to_run(directory, inputs);
    if (running || !inputs_owned_by_user(directory) || access(directory, W_OK) != 0)
        return preview_open(directory, inputs, running, error);

    struct error failed = {0};
    if (finish_result(directory, &(struct finish_options){.place = "here", .quiet = true}, &failed))
        return database_open(directory, error);
    /* A full disk need not keep the user from the answer. */
    struct database *db = preview_open(directory, inputs, false, error);
    if (db)
        message_print("%s", failed.message);
    return db;
}

struct database *command_open_result(const char *path, struct error *error)
{
    g_autoptr(Result) result = result_open(path, error);
    if (!result)
        return NULL;
    const char *directory = result_path(result);
    if (result_is_archive(result))
        return database_open(path, error);
    if (result_has(result, RESULT_MANIFEST) && result_has(result, RESULT_DATABASE)) {
        g_autoptr(Database) db = database_open(directory, error);
        /* Looking at every node file is dear, and a whole run has no more to come. */
        if (!db ||
            (manifest_is_current(db) && (database_is_complete(db) || database_is_current(db))))
            return g_steal_pointer(&db);
    }
    /* The server opens results on several threads, and a process has only one watch. */
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    interrupt_start(directory);
    struct database *db = open_unfinished(directory, error);
    interrupt_stop();
    return db;
}
