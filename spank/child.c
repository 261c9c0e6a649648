#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/plugin.h"

enum { TIMEOUT_MS = 30000, ENDING_NULS = 3 };

/* The child has no input, and its output goes to `output`, or nowhere if that is -1. */
static pid_t child_start(const char *const *arguments, char **environment, int output)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(output < 0 ? nowhere : output, STDOUT_FILENO);
    dup2(nowhere, STDIN_FILENO);
    execve(arguments[0], (char **)arguments, environment);
    _exit(127);
}

static int child_wait(pid_t child)
{
    int status;
    bool has_ended = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child;
    return has_ended && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Reads until EOF. False if the child writes nothing for TIMEOUT_MS. */
static bool read_output(int pipe, char *answer, size_t size)
{
    for (size_t used = 0;;) {
        struct pollfd waiting = {.fd = pipe, .events = POLLIN};
        if (TEMP_FAILURE_RETRY(poll(&waiting, 1, TIMEOUT_MS)) != 1)
            return false;
        ssize_t length = read(pipe, answer + used, size - ENDING_NULS - used);
        if (length <= 0)
            return true;
        used += length;
    }
}

/* A child that is stuck in a file system may not die, and so is waited for only a second. */
static void kill_child(pid_t child)
{
    kill(child, SIGKILL);
    for (int tries = 0; tries < 100 && waitpid(child, NULL, WNOHANG) == 0; tries++)
        poll(NULL, 0, 10);
}

/* Without `has_output`, the pipe reaches its end when the child has called execve. */
static int run(const char *const *arguments, char **environment, bool has_output, char *answer,
               size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t child = child_start(arguments, environment, has_output ? ends[1] : -1);
    close(ends[1]);
    bool has_answered = read_output(ends[0], answer, size);
    close(ends[0]);
    if (!has_answered && child > 0)
        kill_child(child);
    return has_answered ? child_wait(child) : -1;
}

int child_ask(const char *const *arguments, char **environment, char *answer, size_t size)
{
    return run(arguments, environment, true, answer, size);
}

int child_run(const char *const *arguments, char **environment)
{
    char nothing[ENDING_NULS + 1];
    return run(arguments, environment, false, nothing, sizeof nothing);
}

bool child_next_variable(char **answer, char **name, char **value)
{
    char *equals = strchr(*answer, '=');
    if (!equals)
        return false;
    *equals = 0;
    *name = *answer;
    *value = equals + 1;
    *answer = *value + strlen(*value) + 1;
    return true;
}
