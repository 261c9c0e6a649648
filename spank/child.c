#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/contract.h"
#include "spank/plugin.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

char **child_environment(char **environment)
{
    size_t count = 0, kept = 0;
    while (environment[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (!starts_with(environment[i], "LD_PRELOAD=") &&
            !starts_with(environment[i], TASK_VARIABLE "="))
            copy[kept++] = environment[i];
    return copy;
}

pid_t child_start(const char *const *arguments, char **environment, int output)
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

int child_wait(pid_t child)
{
    int status;
    bool has_ended = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child;
    return has_ended && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
