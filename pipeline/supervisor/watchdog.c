#include "pipeline/supervisor/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/util/message.h"
#include "common/util/progress.h"
#include "common/util/system.h"
#include "pipeline/supervisor/signal_relay.h"

static const uint64_t POLL_INTERVAL = 500 * MILLISECOND;
static const uint64_t PRINT_TIMEOUT = 5 * SECOND, TIMEOUT_AFTER_SIGNAL = 3 * SECOND;

/* The sum of the page faults and the user time in a thread's `stat`. */
static uint64_t faults_and_user_time(const char *stat)
{
    enum { STATE = 3, MINOR_FAULTS = 10, MAJOR_FAULTS = 12, USER_TIME = 14 };
    uint64_t sum = 0;
    const char *at = strrchr(stat, ')');
    for (int field = STATE; field <= USER_TIME && at && (at = strchr(at + 1, ' ')); field++)
        if (field == MINOR_FAULTS || field == MAJOR_FAULTS || field == USER_TIME)
            sum += strtoull(at, NULL, 10);
    return sum;
}

/* Context switches and system time do not count as progress: a thread that waits for NFS wakes to
 * try again. */
uint64_t watchdog_activity(pid_t pid)
{
    char path[64], text[1024];
    uint64_t activity = 0;
    AUTO_DIR *threads = opendir(TEXT_FORMAT(path, "/proc/%d/task", pid));
    for (const char *thread; (thread = system_next_entry(threads));) {
        system_read_text(TEXT_FORMAT(path, "/proc/%d/task/%s/stat", pid, thread), text,
                         sizeof text);
        if (strstr(text, "(" PROGRESS_THREAD_NAME ")"))
            continue;
        activity += faults_and_user_time(text);
        for (const char *const *name = (const char *[]){"io", "syscall", NULL}; *name; name++) {
            system_read_text(TEXT_FORMAT(path, "/proc/%d/task/%s/%s", pid, thread, *name), text,
                             sizeof text);
            activity += XXH64(text, strlen(text), 0);
        }
    }
    return activity;
}

/* The S_IFMT bits of stderr, or 0. AT_STATX_DONT_SYNC keeps statx() from asking a file server. */
static mode_t stderr_type(void)
{
    struct statx status = {0};
    statx(STDERR_FILENO, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status);
    return status.stx_mode & S_IFMT;
}

/* Returns false at the end of the pipe. */
static bool copy_messages(int fd)
{
    char text[PIPE_BUF];
    ssize_t length;
    while ((length = read(fd, text, sizeof text)) > 0)
        if (write(STDERR_FILENO, text, length) < 0)
            continue;
    return length < 0;
}

/* Time is counted in polls, so that a job that was suspended does not seem to have stalled. */
static int await_child(pid_t child, int signals, int messages, uint64_t timeout)
{
    struct pollfd sources[] = {{signals, POLLIN, 0}, {messages, POLLIN, 0}};
    for (uint64_t idle = 0, activity = 0; idle < timeout;) {
        int ready = poll(sources, 2, (int)(POLL_INTERVAL / MILLISECOND)), status = 0;
        bool has_ended = waitpid(child, &status, WNOHANG) != 0;
        if (sources[1].fd >= 0 && !copy_messages(messages))
            sources[1].fd = -1;
        if (has_ended)
            return status;
        struct signalfd_siginfo signal;
        if (read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD &&
            signal.ssi_signo != SIGPIPE) {
            kill(child, (int)signal.ssi_signo);
            timeout = MIN(timeout, TIMEOUT_AFTER_SIGNAL);
        }
        if (ready == 0) {
            uint64_t before = activity;
            activity = watchdog_activity(child);
            idle = activity == before ? idle + POLL_INTERVAL : 0;
        }
    }
    kill(child, SIGKILL);
    return WATCHDOG_STALLED;
}

int watchdog_run(int (*work)(void *), void *data, uint64_t timeout)
{
    sigset_t handled, old_mask;
    sigemptyset(&handled);
    for (const int *number = (int[]){SIGCHLD, SIGPIPE, SIGINT, SIGTERM, SIGHUP, 0}; *number;)
        sigaddset(&handled, *number++);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &handled, &old_mask);

    /* Whoever reads our stderr would wait for as long as a stuck child has it open. */
    int ends[2] = {-1, -1};
    mode_t type = stderr_type();
    if ((S_ISFIFO(type) || S_ISSOCK(type)) && pipe2(ends, O_CLOEXEC) == 0)
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
    AUTO_FD messages = ends[0];
    AUTO_FD signals = signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC);

    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        fork_die_with_parent(parent);
        if (ends[1] >= 0)
            dup2(ends[1], STDERR_FILENO);
        system_close_fds_except((int[]){STDERR_FILENO}, 1);
        sigprocmask(SIG_SETMASK, &old_mask, NULL);
        _exit(work(data));
    }
    system_close(&ends[1]);
    if (child < 0)
        message_print("cannot start another process: %m");
    int status =
        child < 0 ? W_EXITCODE(EXIT_FAILURE, 0) : await_child(child, signals, messages, timeout);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    return status;
}

void watchdog_finish(int (*work)(void *), void *data, const char *result)
{
    int status = watchdog_run(work, data, WATCHDOG_TIMEOUT);
    int signal = status != WATCHDOG_STALLED && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (status == WATCHDOG_STALLED)
        watchdog_print("the result is not finished, because a file system does not answer; when it "
                       "does, run `profile-hpc finish %s`",
                       result);
    else if (signal && signal != SIGINT && signal != SIGTERM && signal != SIGHUP)
        watchdog_print("the result is not finished, because `finish` died (%s); run `profile-hpc "
                       "finish %s`",
                       strsignal(signal), result);
}

static int print_line(void *line)
{
    /* Wait for an NFS server in fstatfs(), which can be killed, and not in write(), which cannot.
     */
    struct statfs system;
    fstatfs(STDERR_FILENO, &system);
    message_print("%s", (char *)line);
    return EXIT_SUCCESS;
}

void watchdog_print(const char *format, ...)
{
    char line[PIPE_BUF];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (S_ISREG(stderr_type()))
        watchdog_run(print_line, line, PRINT_TIMEOUT);
    else
        message_print("%s", line);
}
