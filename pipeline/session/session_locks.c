/* A session's three locks and its futex. session.h says what each is for. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "common/util/system.h"
#include "pipeline/session/session.h"

bool session_lock(const struct node_session *session)
{
    return system_flock(session->directory_fd, SESSION_LOCK_TIMEOUT);
}

void session_unlock(const struct node_session *session)
{
    flock(session->directory_fd, LOCK_UN);
}

/* An fcntl() lock belongs to the process, so the supervisor's children do not inherit it. F_GETLK
 * can also test it without taking it. */
static void set_liveness_lock(const struct node_session *session, short type)
{
    fcntl(session->control_fd, F_SETLK, &(struct flock){.l_type = type});
}

void session_arrive(struct node_session *session)
{
    set_liveness_lock(session, F_RDLCK);
    session_state_task_arrived(session->control);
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

int session_lock_writer(const struct node_session *session, bool wait)
{
    /* flock() belongs to the open file description, so the arena is opened anew. That goes through
     * /proc, because its name may have been removed. */
    char path[32];
    int fd =
        system_open(AT_FDCWD, TEXT_FORMAT(path, "/proc/self/fd/%d", session->arena_fd), O_RDWR, 0);
    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX | (wait ? 0 : LOCK_NB))) == 0)
        return fd;
    system_close(&fd);
    return -1;
}

void session_wake_writer(struct node_session *session)
{
    session->control->wakeups++;
    syscall(SYS_futex, &session->control->wakeups, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void session_await_wakeup(struct node_session *session, uint32_t wakeups, uint64_t timeout)
{
    struct timespec left = clock_to_timespec(timeout);
    syscall(SYS_futex, &session->control->wakeups, FUTEX_WAIT, wakeups, &left, NULL, 0);
}
