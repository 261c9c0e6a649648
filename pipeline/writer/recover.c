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

struct search {
    const char *key;
    const char *own_path; /* of an arena that is known to be in use */
    dev_t own_device;     /* of its result, or 0 */
    unsigned count, skipped;
};

static bool is_gone(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* A result that the user has removed is not made again, and one that was finished without this
 * node's last seconds is left as it is. */
static bool is_wanted(const struct session_control *control)
{
    char manifest[PATH_MAX];
    if (!*control->claimed)
        return !is_gone(control->directory);
    TEXT_FORMAT(manifest, "%s/" RESULT_MANIFEST, control->claimed);
    if (result_dir_is_lost(&control->run, control->claimed))
        return false;
    if (control->state == SESSION_UNFLUSHED)
        unlink(manifest);
    return access(manifest, F_OK) != 0;
}

static bool is_orphaned(const struct node_session *session, const char *key)
{
    return session->control->state != SESSION_CLOSED && !session_has_running_tasks(session) &&
           (key ? strcmp(key, session->control->run.key) == 0 : !session_expects_tasks(session));
}

static bool has_expired(const struct node_session *session)
{
    return arena_now(&session->arena) - session->control->last_seen > MAX_UNFLUSHED_AGE;
}

static bool may_stall(const struct node_session *session, const struct search *search)
{
    const struct session_control *control = session->control;
    return search->own_path && control->is_stalled &&
           (!search->own_device || search->own_device != control->result_device);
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

static bool collect(struct node_session *session, const struct search *search)
{
    struct session_control *control = session->control;
    const char *key = search->key;
    char advice[2 * PATH_MAX];
    AUTO_FD writer_lock = session_lock_writer(session, false);
    for (int attempt = 0; key && writer_lock < 0 && attempt < WRITER_LOCK_ATTEMPTS; attempt++) {
        system_sleep(MILLISECOND << attempt);
        writer_lock = session_lock_writer(session, false);
    }
    uint32_t arrivals = control->arrivals;
    if (writer_lock < 0 || !is_orphaned(session, key))
        return true;
    bool is_done =
        !arrivals || control->saved == arrivals ||
        (may_stall(session, search) ? has_expired(session)
                                    : !is_wanted(control) || writer_flush_orphan(session));
    if (!is_done)
        message_print("%s; %s", control->error.message,
                      recover_advice(session, advice, sizeof advice));
    if (session_lock(session) && control->arrivals == arrivals && (is_done || has_expired(session)))
        session_close(session);
    session_unlock(session);
    return is_done;
}

static void collect_one(const char *arena_path, void *data)
{
    struct search *search = data;
    struct node_session session;
    if (!session_open(&session, arena_path)) {
        session_remove_if_abandoned(arena_path);
        return;
    }
    if (is_orphaned(&session, search->key) && !collect(&session, search))
        search->count++;
    session_free(&session);
}

unsigned recover_sessions(const char *local_dir, const char *key)
{
    struct search search = {.key = key};
    session_for_each(local_dir, collect_one, &search);
    return search.count;
}

static void count_one(const char *arena_path, void *data)
{
    struct search *search = data;
    struct node_session session;
    if (strcmp(arena_path, search->own_path) != 0) {
        bool is_open = session_open(&session, arena_path);
        if (is_open && may_stall(&session, search) && !has_expired(&session))
            search->skipped++;
        else
            search->count += !is_open || is_orphaned(&session, NULL);
        session_free(&session);
    }
}

bool recover_in_background(const struct node_session *session)
{
    char local_dir[PATH_MAX], own_path[PATH_MAX];
    struct search search = {.own_path = session_arena_path(session, own_path),
                            .own_device = session->control->result_device};
    TEXT_FORMAT(local_dir, "%.*s", (int)(basename(session->path) - session->path - 1),
                session->path);
    session_for_each(local_dir, count_one, &search);
    /* What an earlier run could not write may hang, and must not hold up this one. */
    if (search.count && fork() == 0) {
        system_close_fds_except(NULL, 0);
        session_for_each(local_dir, collect_one, &search);
        _exit(EXIT_SUCCESS);
    }
    return !search.skipped;
}

static void count_stalled(const char *arena_path, void *data)
{
    struct search *search = data;
    struct node_session session;
    if (session_open(&session, arena_path) && strcmp(search->key, session.control->run.key) == 0)
        search->count += session.control->is_stalled;
    session_free(&session);
}

bool recover_is_stalled(const char *local_dir, const char *key)
{
    struct search search = {.key = key};
    session_for_each(local_dir, count_stalled, &search);
    return search.count;
}
