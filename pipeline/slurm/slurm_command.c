#include "pipeline/slurm/slurm_command.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files/error_glib.h"
#include "common/launch/helper_environment.h"

enum { OUTPUT, MESSAGES, STREAM_COUNT };
enum { KILL_TIMEOUT = 5 };
/* The epilog's watchdog takes a process that never wakes for one that hangs. */
enum { MAX_POLL_MS = 1000 };

struct slurm_command {
    char *name;
    GPid pid;
    struct pollfd pipes[STREAM_COUNT]; /* fd is -1 once a pipe has ended */
    GString *text[STREAM_COUNT];
    bool has_timed_out;
};

static void prepare_child(void *unused)
{
    (void)unused;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* A step must not outlive the process that waits for it. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* Ctrl-C is for finish alone: at the first SIGINT, srun would only print its status. */
    setpgid(0, 0);
}

struct slurm_command *slurm_command_start(const char *const *argv, struct error *error)
{
    g_autofree char **environment = helper_environment(HELPER_SLURM, environ);
    if (!environment)
        g_error("out of memory");
    /* If the job had us ignore SIGCHLD, the kernel would discard the command's status. */
    signal(SIGCHLD, SIG_DFL);
    g_autofree struct slurm_command *command = g_new0(struct slurm_command, 1);
    g_autoptr(GError) cause = NULL;
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
                                  NULL, &command->pid, NULL, &command->pipes[OUTPUT].fd,
                                  &command->pipes[MESSAGES].fd, &cause)) {
        error_from_glib(error, cause);
        return NULL;
    }
    command->name = g_strdup(argv[0]);
    for (int i = 0; i < STREAM_COUNT; i++) {
        command->pipes[i].events = POLLIN;
        command->text[i] = g_string_new(NULL);
    }
    return g_steal_pointer(&command);
}

static gint64 deadline_in(int timeout)
{
    return g_get_monotonic_time() + timeout * G_TIME_SPAN_SECOND;
}

static void close_pipe(struct pollfd *pipe)
{
    if (pipe->fd >= 0)
        close(pipe->fd);
    pipe->fd = -1;
}

static bool has_written(const struct slurm_command *command, const char *marker)
{
    return marker && strstr(command->text[MESSAGES]->str, marker);
}

/* Reads until both pipes have ended, or `marker` has come. False at the deadline. */
static bool read_pipes(struct slurm_command *command, const char *marker, gint64 deadline)
{
    struct pollfd *pipes = command->pipes;
    while ((pipes[OUTPUT].fd >= 0 || pipes[MESSAGES].fd >= 0) && !has_written(command, marker)) {
        if (g_get_monotonic_time() > deadline)
            return false;
        int ready = poll(pipes, STREAM_COUNT, MAX_POLL_MS);
        for (int i = 0; ready > 0 && i < STREAM_COUNT; i++) {
            if (!pipes[i].revents)
                continue;
            char data[4096];
            ssize_t size = TEMP_FAILURE_RETRY(read(pipes[i].fd, data, sizeof data));
            if (size > 0)
                g_string_append_len(command->text[i], data, size);
            else
                close_pipe(&pipes[i]);
        }
    }
    return true;
}

static bool await_exit(struct slurm_command *command, int timeout, int *status)
{
    gint64 deadline = deadline_in(timeout);
    if (!read_pipes(command, NULL, deadline))
        return false;
    while (waitpid(command->pid, status, WNOHANG) == 0) {
        if (g_get_monotonic_time() > deadline)
            return false;
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

/* srun also prints remarks, as "srun: TEXT". They are quoted only if there is nothing else. */
static const char *find_error_line(const struct slurm_command *command)
{
    g_autofree char *own = g_strconcat(command->name, ": ", NULL);
    const char *messages = command->text[MESSAGES]->str;
    for (const char *line = messages; *line; line += !!*line) {
        if (!g_str_has_prefix(line, own) || g_str_has_prefix(line + strlen(own), "error"))
            return line;
        line = strchrnul(line, '\n');
    }
    return messages;
}

static bool fail_with_error_line(const struct slurm_command *command, struct error *error)
{
    const char *error_line = find_error_line(command);
    return error_set(error, EIO, "%s failed%s%.*s", command->name, *error_line ? ": " : "",
                     (int)strcspn(error_line, "\n"), error_line);
}

static bool fail_with_timeout(const struct slurm_command *command, int timeout, struct error *error)
{
    return error_set(error, ETIMEDOUT, "%s did not answer within %d s", command->name, timeout);
}

bool slurm_command_poll(struct slurm_command *command, const char *marker, int timeout)
{
    return read_pipes(command, marker, deadline_in(timeout));
}

bool slurm_command_await(struct slurm_command *command, const char *marker, int timeout,
                         struct error *error)
{
    command->has_timed_out = !slurm_command_poll(command, marker, timeout);
    if (command->has_timed_out)
        return fail_with_timeout(command, timeout, error);
    if (!has_written(command, marker))
        return fail_with_error_line(command, error);
    /* Remove the marker, so that it is not quoted as an error later. */
    GString *messages = command->text[MESSAGES];
    g_string_erase(messages, strstr(messages->str, marker) - messages->str, (gssize)strlen(marker));
    return true;
}

char *slurm_command_end(struct slurm_command *command, int timeout, struct error *error)
{
    int status = EXIT_FAILURE;
    char *output = NULL;
    if (command->has_timed_out || !await_exit(command, timeout, &status)) {
        /* SIGTERM lets srun cancel its step. The group includes a site's wrapper script. */
        killpg(command->pid, SIGTERM);
        if (!await_exit(command, KILL_TIMEOUT, &status) && killpg(command->pid, SIGKILL) == 0)
            await_exit(command, KILL_TIMEOUT, &status);
        fail_with_timeout(command, timeout, error);
    } else if (status != 0) {
        fail_with_error_line(command, error);
    } else {
        output = g_strdup(command->text[OUTPUT]->str);
    }
    for (int i = 0; i < STREAM_COUNT; i++) {
        close_pipe(&command->pipes[i]);
        g_string_free(command->text[i], true);
    }
    g_free(command->name);
    g_free(command);
    return output;
}

char *slurm_command_run(const char *const *argv, int timeout, struct error *error)
{
    struct slurm_command *command = slurm_command_start(argv, error);
    return command ? slurm_command_end(command, timeout, error) : NULL;
}
