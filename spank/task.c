#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/launch/contract.h"
#include "common/launch/fork_program.h"
#include "common/launch/helper_environment.h"
#include "common/launch/preload.h"
#include "spank/plugin.h"

struct task {
    char command[PATH_MAX];
    char **environment;         /* for our own processes */
    char answer[16 * PATH_MAX]; /* from `prepare` */
};

static const char *job_variable(spank_t spank, const char *name)
{
    char **entry = NULL;
    size_t length = strlen(name);
    for (spank_get_item(spank, S_JOB_ENV, &entry); entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static void set_preload(spank_t spank, const char *ours)
{
    char *list = preload_list(ours, job_variable(spank, "LD_PRELOAD"));
    if (list && *list)
        spank_setenv(spank, "LD_PRELOAD", list, true);
    else if (list)
        spank_unsetenv(spank, "LD_PRELOAD");
    free(list);
}

/* Runs `profile-hpc prepare` in a child, so that a broken installation cannot kill the task. */
static bool prepare(spank_t spank, struct task *task)
{
    uint32_t local_count;
    int argc;
    char **argv, count[16];
    if (spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &local_count) ||
        spank_get_item(spank, S_JOB_ARGV, &argc, &argv))
        return false;
    snprintf(count, sizeof count, "%u", local_count);
    const char *first[] = {task->command, "prepare", count};
    const char **arguments = calloc(1, sizeof first + (argc + 1) * sizeof *argv);
    if (!arguments)
        return false;
    memcpy(mempcpy(arguments, first, sizeof first), argv, argc * sizeof *argv);
    int status = child_ask(arguments, task->environment, task->answer, sizeof task->answer);
    free(arguments);
    return status == EXIT_SUCCESS;
}

static _Noreturn void become_supervisor(const struct task *task, pid_t program)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", program);
    execle(task->command, task->command, "supervise", pid, task->answer, NULL, task->environment);

    /* The exec failed, though `prepare` ran a moment ago. At least end the task with its program.
     */
    int status = 0;
    waitpid(program, &status, 0);
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

/* Returns true in the child, which goes on to be the program. */
static bool fork_supervisor(const struct task *task)
{
    pid_t child = fork_program();
    if (child > 0)
        become_supervisor(task, child);
    return child == 0;
}

static void apply_answer(spank_t spank, char *answer)
{
    char *preload = answer + strlen(answer) + 1;
    spank_setenv(spank, ARENA_VARIABLE, answer, true);
    set_preload(spank, preload);
    char *rest = preload + strlen(preload) + 1;
    for (char *name, *value; child_next_variable(&rest, &name, &value);)
        spank_setenv(spank, name, value, true);
}

static void profile(spank_t spank, const char *command)
{
    static struct task task;
    char **environment;
    int local_rank = 0;
    snprintf(task.command, sizeof task.command, "%s", command);
    if (spank_get_item(spank, S_JOB_ENV, &environment) == ESPANK_SUCCESS)
        task.environment = helper_environment(HELPER_COMMAND, environment);

    if (!task.environment || !prepare(spank, &task) || (*task.answer && !fork_supervisor(&task))) {
        spank_get_item(spank, S_TASK_ID, &local_rank);
        if (local_rank == 0)
            dprintf(STDERR_FILENO, "profile-hpc: cannot run %s on %s; running without a profile\n",
                    task.command, job_variable(spank, "SLURMD_NODENAME"));
    } else if (*task.answer) {
        apply_answer(spank, task.answer);
    }
    free(task.environment);
}

/* An srun that makes its own allocation leaves --mem out of the environment. */
static void export_memory_limit(spank_t spank)
{
    uint64_t megabytes = 0;
    char text[24];
    spank_get_item(spank, S_STEP_ALLOC_MEM, &megabytes);
    snprintf(text, sizeof text, "%llu", (unsigned long long)megabytes);
    spank_setenv(spank, STEP_MEMORY, text, true);
}

void task_start(spank_t spank)
{
    uint32_t step = FIRST_SPECIAL_STEP;
    spank_get_item(spank, S_JOB_STEPID, &step);

    /* A step or a job that a profiled program started is no part of that program's profile. */
    if (job_variable(spank, ARENA_VARIABLE)) {
        spank_unsetenv(spank, ARENA_VARIABLE);
        set_preload(spank, NULL);
    }
    if (step == BATCH_STEP)
        spank_unsetenv(spank, RANK_SPEC_VARIABLE);

    if (!job_variable(spank, STEP_COMMAND))
        return;
    export_memory_limit(spank);
    if (step == BATCH_STEP)
        spank_setenv(spank, STEP_IS_SCRIPT, "1", true);
    if (step == BATCH_STEP || step < FIRST_SPECIAL_STEP)
        profile(spank, job_variable(spank, STEP_COMMAND));
    for (const char *const *name = (const char *[]){STEP_VARIABLES, NULL}; *name; name++)
        spank_unsetenv(spank, *name);
}
