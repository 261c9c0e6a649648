#include "pipeline/supervisor/stop_monitor.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/util/clock.h"
#include "common/util/procfs.h"
#include "common/util/system.h"
#include "pipeline/supervisor/signal_relay.h"

static const uint64_t POLL_INTERVAL = 100 * MILLISECOND;

/* A debugger that holds the supervisor ('t') does not mean to stop the program. */
static bool is_supervisor_stopped(pid_t supervisor)
{
    struct procfs_stat stat;
    return procfs_read_stat(supervisor, &stat) && stat.state == 'T';
}

/* Sleeps for a whole interval after the last SIGCONT. A sender that continues every process, as
 * proctrack/linuxproc does, has then reached the supervisor too. */
static void await_next_poll(void)
{
    sigset_t resume;
    sigemptyset(&resume);
    sigaddset(&resume, SIGCONT);
    struct timespec interval = clock_to_timespec(POLL_INTERVAL);
    while (sigtimedwait(&resume, NULL, &interval) > 0 || errno == EINTR)
        continue;
}

static bool was_continued(pid_t sentinel)
{
    return procfs_has_signal(procfs_pending_signals(sentinel), SIGCONT);
}

/* Whether the program has been stopped along with the supervisor since the group last continued.
 * `is_following` alone is out of date if a new stop came before the supervisor could run. */
static bool had_stopped_together(const struct stop_monitor *monitor, bool was_seen)
{
    return (was_seen || monitor->is_following || procfs_is_stopped(monitor->sentinel)) &&
           !was_continued(monitor->sentinel);
}

/* Stops the sentinel too, as a SIGSTOP to the whole group would have. */
static void stop_program(pid_t program, pid_t sentinel)
{
    if (sentinel > 0)
        kill(sentinel, SIGSTOP);
    kill(program, SIGSTOP);
    /* A SIGCONT to the group has come between the two, and the supervisor will not pass it on. */
    if (was_continued(sentinel))
        kill(program, SIGCONT);
}

static _Noreturn void monitor_stops(const struct stop_monitor *monitor, pid_t supervisor,
                                    pid_t program)
{
    /* The value of continue_count when both were last seen stopped, which identifies that stop. */
    int64_t shared_stop = -1;
    for (;;) {
        await_next_poll();
        uint32_t stop = monitor->continue_count;
        if (!is_supervisor_stopped(supervisor))
            continue;
        if (procfs_is_stopped(program)) {
            shared_stop = stop;
        } else if (had_stopped_together(monitor, shared_stop == stop)) {
            /* The program alone was continued or killed. */
            if (is_supervisor_stopped(supervisor))
                kill(supervisor, SIGCONT);
        } else if (is_supervisor_stopped(supervisor) && stop == monitor->continue_count) {
            /* SIGSTOP came to the supervisor alone. */
            shared_stop = stop;
            stop_program(program, monitor->sentinel);
        }
    }
}

struct stop_monitor *stop_monitor_start(pid_t program)
{
    struct stop_monitor *monitor =
        mmap(NULL, sizeof *monitor, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (monitor == MAP_FAILED)
        return NULL;
    pid_t supervisor = getpid(), child = fork();
    if (child == 0) {
        fork_die_with_parent(supervisor);
        setsid();
        prctl(PR_SET_NAME, "phpc-monitor");
        system_close_fds_except(NULL, 0);
        monitor_stops(monitor, supervisor, program);
    }
    if (child < 0) {
        munmap(monitor, sizeof *monitor);
        return NULL;
    }
    monitor->pid = child;
    return monitor;
}

void stop_monitor_end(struct stop_monitor *monitor)
{
    if (!monitor)
        return;
    if (kill(monitor->pid, SIGKILL) == 0)
        waitpid(monitor->pid, NULL, 0);
    munmap(monitor, sizeof *monitor);
}
