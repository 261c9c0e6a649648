#include "pipeline/writer/recover.h"

#include <errno.h>
#include <string.h>

#include "common/format/layout.h"
#include "common/util/clock.h"
#include "common/util/message.h"
#include "common/util/system.h"
#include "pipeline/session/result_dir.h"
#include "pipeline/writer/writer.h"

static const uint64_t MAX_UNFLUSHED_AGE = SECOND * 3 * 86400;
enum { WRITER_LOCK_ATTEMPTS = 12 };

struct recovery_scan {
    const char *key;      /* of the only run to look at, or NULL */
    const char *own_path; /* of the caller's own arena, or NULL */
    dev_t own_device;     /* of the caller's result, or 0 */
    unsigned count, skipped;
};

static bool is_gone(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* Whether an orphan should still be written. A result that the user has removed is not made again,
 * and one that was finished without this node's last seconds is left as it is. But after a failed
 * flush the manifest is removed, so that the result is finished again with this node's data. */
static bool is_wanted(const struct session_control *control)
{
    char manifest[PATH_MAX];
    if (!*control->result_dir)
        return !is_gone(control->working_dir);
    TEXT_FORMAT(manifest, "%s/" RESULT_MANIFEST, control->result_dir);
    if (result_dir_is_lost(&control->run, control->result_dir))
        return false;
    if (control->state == SESSION_UNFLUSHED)
        unlink(manifest);
    return access(manifest, F_OK) != 0;
}

static bool is_orphaned(const struct node_session *session, const char *key)
{
    return session->control->state != SESSION_CLOSED && !session_has_running_tasks(session) &&
           (key ? strcmp(key, session->control->run.key) == 0
                : !session_state_expects_tasks(session->control, arena_now(&session->arena)));
}

static bool has_expired(const struct node_session *session)
{
    return arena_now(&session->arena) - session->control->last_seen > MAX_UNFLUSHED_AGE;
}

/* Whether writing an orphan could hang the caller's job: its file system had stalled, and is not
 * the one that the caller's result has just been claimed on. */
static bool may_stall(const struct node_session *session, const struct recovery_scan *scan)
{
    const struct session_control *control = session->control;
    return scan->own_path && control->is_stalled &&
           (!scan->own_device || scan->own_device != control->result_device);
}

char *recover_advice(const struct node_session *session, char *text, size_t size)
{
    return text_format(text, size,
                       "the measurements of %s are in %s there, and `profile-hpc collect` on that "
                       "node writes them%s",
                       session->control->run.node, session->path,
                       session->control->is_in_slurm_job
                           ? ", unless your site clears that directory when the job ends"
                           : "");
}

/* Writes and closes one orphan. Returns false if its measurements are still unwritten. */
static bool recover_session(struct node_session *session, const struct recovery_scan *scan)
{
    struct session_control *control = session->control;
    const char *key = scan->key;
    char advice[2 * PATH_MAX];
    AUTO_FD lock_fd = session_lock_writer(session, false);
    for (int attempt = 0; key && lock_fd < 0 && attempt < WRITER_LOCK_ATTEMPTS; attempt++) {
        system_sleep(MILLISECOND << attempt);
        lock_fd = session_lock_writer(session, false);
    }
    uint32_t arrivals = control->arrivals;
    if (lock_fd < 0 || !is_orphaned(session, key))
        return true;
    bool is_done = !arrivals || control->flushed == arrivals ||
                   (may_stall(session, scan) ? has_expired(session)
                                             : !is_wanted(control) || writer_flush_orphan(session));
    if (!is_done)
        message_print("%s; %s", control->error.message,
                      recover_advice(session, advice, sizeof advice));
    if (session_lock(session) && control->arrivals == arrivals && (is_done || has_expired(session)))
        session_close(session);
    session_unlock(session);
    return is_done;
}

static void recover_one(const char *arena_path, void *data)
{
    struct recovery_scan *scan = data;
    struct node_session session;
    if (!session_open(&session, arena_path)) {
        session_remove_if_abandoned(arena_path);
        return;
    }
    if (is_orphaned(&session, scan->key) && !recover_session(&session, scan))
        scan->count++;
    session_free(&session);
}

unsigned recover_sessions(const char *local_dir, const char *key)
{
    struct recovery_scan scan = {.key = key};
    session_for_each(local_dir, recover_one, &scan);
    return scan.count;
}

static void count_one(const char *arena_path, void *data)
{
    struct recovery_scan *scan = data;
    struct node_session session;
    if (strcmp(arena_path, scan->own_path) != 0) {
        bool is_open = session_open(&session, arena_path);
        if (is_open && may_stall(&session, scan) && !has_expired(&session))
            scan->skipped++;
        else
            scan->count += !is_open || is_orphaned(&session, NULL);
        session_free(&session);
    }
}

bool recover_in_background(const struct node_session *session)
{
    char local_dir[PATH_MAX], own_path[PATH_MAX];
    struct recovery_scan scan = {.own_path = session_arena_path(session, own_path),
                                 .own_device = session->control->result_device};
    TEXT_FORMAT(local_dir, "%.*s", (int)(basename(session->path) - session->path - 1),
                session->path);
    session_for_each(local_dir, count_one, &scan);
    /* In a child, since an earlier run's file system may hang and must not hold up this one. */
    if (scan.count && fork() == 0) {
        system_close_fds_except(NULL, 0);
        session_for_each(local_dir, recover_one, &scan);
        _exit(EXIT_SUCCESS);
    }
    return !scan.skipped;
}

static void count_stalled(const char *arena_path, void *data)
{
    struct recovery_scan *scan = data;
    struct node_session session;
    if (session_open(&session, arena_path) && strcmp(scan->key, session.control->run.key) == 0)
        scan->count += session.control->is_stalled;
    session_free(&session);
}

bool recover_is_stalled(const char *local_dir, const char *key)
{
    struct recovery_scan scan = {.key = key};
    session_for_each(local_dir, count_stalled, &scan);
    return scan.count;
}
