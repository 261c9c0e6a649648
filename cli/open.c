#include "cli/open.h"

#include <unistd.h>

#include "common/files/interrupt.h"
#include "common/util/message.h"
#include "pipeline/finish/finish.h"
#include "pipeline/finish/placement.h"
#include "pipeline/finish/preview.h"
#include "prof/inputs.h"

static struct database *open_unfinished(struct finish_status *status, struct error *error)
{
    const char *directory = status->directory;
    const GArray *inputs = finish_status_inputs(status, error);
    if (!inputs || !placement_allows_reading(directory, inputs, error))
        return NULL;
    bool running = finish_status_is_running(status);
    if (running || !inputs_owned_by_user(directory) || access(directory, W_OK) != 0) {
        finish_status_set_database(status, NULL);
        return preview_open(directory, inputs, running, error);
    }

    struct error cause = {0};
    if (finish_open_result(status, &(struct finish_options){.place = "here", .quiet = true},
                           &cause))
        return finish_status_take_database(status, error);
    /* A full disk need not keep the user from the answer. */
    finish_status_set_database(status, NULL);
    inputs = finish_status_inputs(status, error);
    struct database *db = inputs ? preview_open(directory, inputs, false, error) : NULL;
    if (db)
        message_print("%s", cause.message);
    return db;
}

struct database *command_open_result(const char *path, struct error *error)
{
    AUTO_FINISH_STATUS status = {0};
    if (!finish_status_open(&status, path, error))
        return NULL;
    if (!finish_status_is_unfinished(&status))
        return finish_status_take_database(&status, error);
    /* The server opens results on several threads, but interrupt_start serves one at a time. */
    static GMutex lock;
    if (!g_mutex_trylock(&lock)) {
        /* What was read so far may be outdated after the wait. */
        finish_status_set_database(&status, NULL);
        g_mutex_lock(&lock);
        finish_status_relist(&status);
    }
    interrupt_start(status.directory);
    struct database *db = open_unfinished(&status, error);
    interrupt_stop();
    g_mutex_unlock(&lock);
    return db;
}
