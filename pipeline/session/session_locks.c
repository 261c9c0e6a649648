/* How the processes at a station wait for each other: the door, presence, the pen and the bell. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "common/util/clock.h"
#include "common/util/system.h"
#include "pipeline/session/session.h"

static const uint64_t LATE_TASK_TIMEOUT = 30 * SECOND;

bool session_lock(const struct node_session *session)
{
    return system_flock(session->directory, SESSION_LOCK_TIMEOUT);
}

void session_unlock(const struct node_session *session)
{
    flock(session->directory, LOCK_UN);
}

/* A lock of this kind belongs to the process, and so its children do not inherit it. */
static void set_liveness_lock(const struct node_session *session, short type)
{
    fcntl(session->control_fd, F_SETLK, &(struct flock){.l_type = type});
}

void session_arrive(struct node_session *session)
{
    set_liveness_lock(session, F_RDLCK);
    session->control->arrivals++;
}

void session_leave(struct node_session *session)
{
    set_liveness_lock(session, F_UNLCK);
}

bool session_has_running_tasks(const struct node_session *session)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(session->control_fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool session_expects_tasks(const struct node_session *session)
{
    const struct session_control *control = session->control;
    return control->state == SESSION_OPEN && control->arrivals < control->run.local_count &&
           arena_now(&session->arena) - control->last_arrival < LATE_TASK_TIMEOUT;
}

int session_lock_writer(const struct node_session *session, bool wait)
{
    /* The lock needs an open file of its own, and the arena's name may be gone. */
    char path[32];
    int writer_lock =
        system_open(AT_FDCWD, TEXT_FORMAT(path, "/proc/self/fd/%d", session->arena_fd), O_RDWR, 0);
    if (writer_lock >= 0 &&
        TEMP_FAILURE_RETRY(flock(writer_lock, LOCK_EX | (wait ? 0 : LOCK_NB))) == 0)
        return writer_lock;
    system_close(&writer_lock);
    return -1;
}

void session_wake_writer(struct node_session *session)
{
    session->control->wakeups++;
    syscall(SYS_futex, &session->control->wakeups, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void session_await_wakeup(struct node_session *session, uint32_t wakeups, uint64_t limit)
{
    struct timespec timeout = clock_to_timespec(limit);
    syscall(SYS_futex, &session->control->wakeups, FUTEX_WAIT, wakeups, &timeout, NULL, 0);
}
