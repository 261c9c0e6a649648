/* exec resets the signal's handler, so a sample still on its way would kill the new program. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

#include "collector/process.h"
#include "collector/signals.h"
#include "collector/thread.h"
#include "collector/wrap.h"
#include "common/preload_list.h"

enum exec_call { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_DIRECTORY };

struct exec {
    enum exec_call call;
    const char *path;
    char *const *arguments, *const *environment;
    int file, flags;
};

static int call_exec(const struct exec *exec, char *const *environment);

static bool exists(const char *path)
{
    return syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

static bool is_lost(const char *library)
{
    return is_our_library(library) && !exists(library);
}

/* The loader complains on stderr about a preload that a container's root does not have. */
static int exec_without_lost_preloads(const struct exec *exec)
{
    static const char name[] = "LD_PRELOAD=";
    size_t count = 0, preload = SIZE_MAX;
    for (; exec->environment && exec->environment[count]; count++)
        if (strncmp(exec->environment[count], name, sizeof name - 1) == 0)
            preload = count;
    if (preload == SIZE_MAX)
        return call_exec(exec, exec->environment);

    const char *list = exec->environment[preload] + sizeof name - 1;
    char kept[sizeof name + strlen(list) + 1];
    memcpy(kept, name, sizeof name);
    if (!preload_list_append(kept + sizeof name - 1, list, is_lost))
        return call_exec(exec, exec->environment);
    char *environment[count + 1];
    memcpy(environment, exec->environment, sizeof environment);
    environment[preload] = kept;
    return call_exec(exec, environment);
}

/* Returns the record that names the successor, so that the writer can tell the user if the
 * collector does not get into it. */
static struct arena_process *announce(const char *path, bool is_ours)
{
    struct arena_process *record = process.record;
    if (is_ours)
        process_settle();
    uint32_t later_processes = process.arena.header->processes.last_id - record->link.id;
    if (!is_ours || later_processes > RECENT_PROCESSES / 8)
        record = process_add_record(record->program, arena_now(&process.arena), &(arena_offset){0});
    if (!record)
        return NULL;
    struct thread *thread = is_ours ? current_thread : NULL;
    if (thread) {
        record->user_time_at_exec = thread->user_time_before + thread->stream.record->user_time;
        record->system_time_at_exec =
            thread->system_time_before + thread->stream.record->system_time;
    }
    record->end = arena_now(&process.arena);
    record->successor = arena_copy(&process.arena, path, strlen(path) + 1);
    return record;
}

static int exec_safely(struct exec exec)
{
    if (!process.is_sampled)
        return call_exec(&exec, exec.environment);
    bool is_ours = process_is_ours();
    struct thread *thread = is_ours ? current_thread : NULL;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (thread)
        thread_stop_sources(thread);
    /* A shell tries every directory of PATH in turn, and those attempts need not be kept. */
    bool is_hopeless = exec.call == BY_PATH && !exists(exec.path);
    struct arena_process *record = is_hopeless ? NULL : announce(exec.path, is_ours);
    signals_mask(SIG_SETMASK, mask & ~SAMPLING_MASK);

    int status =
        is_hopeless ? call_exec(&exec, exec.environment) : exec_without_lost_preloads(&exec);
    int saved_errno = errno;
    if (record)
        record->successor = 0;
    if (is_ours)
        process.record->end = 0;
    if (thread)
        thread_start_sources(thread);
    errno = saved_errno;
    return status;
}

typedef char *const strings[];

WRAPPER(int, execve, (const char *path, strings arguments, strings environment))
{
    return exec_safely((struct exec){BY_PATH, path, arguments, environment, 0, 0});
}

WRAPPER(int, execv, (const char *path, strings arguments))
{
    return exec_safely((struct exec){BY_PATH, path, arguments, environ, 0, 0});
}

WRAPPER(int, execvpe, (const char *path, strings arguments, strings environment))
{
    return exec_safely((struct exec){BY_SEARCH, path, arguments, environment, 0, 0});
}

WRAPPER(int, execvp, (const char *path, strings arguments))
{
    return exec_safely((struct exec){BY_SEARCH, path, arguments, environ, 0, 0});
}

WRAPPER(int, fexecve, (int file, strings arguments, strings environment))
{
    return exec_safely((struct exec){BY_DESCRIPTOR, "a program", arguments, environment, file, 0});
}

#ifndef STATIC_COLLECTOR
WRAPPER(int, execveat,
        (int file, const char *path, strings arguments, strings environment, int flags))
{
    return exec_safely((struct exec){BY_DIRECTORY, path, arguments, environment, file, flags});
}
#endif

static int call_exec(const struct exec *exec, char *const *environment)
{
    switch (exec->call) {
    case BY_PATH:
        return REAL(execve)(exec->path, exec->arguments, environment);
    case BY_SEARCH:
        return REAL(execvpe)(exec->path, exec->arguments, environment);
    case BY_DESCRIPTOR:
        return REAL(fexecve)(exec->file, exec->arguments, environment);
    default:
        return (int)syscall(SYS_execveat, exec->file, exec->path, exec->arguments, environment,
                            exec->flags);
    }
}

/* Lays the listed arguments out as an array. */
static int exec_list(enum exec_call call, const char *path, char *first, va_list list,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, list);
    for (const char *argument = first; argument; argument = va_arg(counted, char *))
        count++;
    va_end(counted);
    char *arguments[count];
    arguments[0] = first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(list, char *);
    char **environment = has_environment ? va_arg(list, char **) : environ;
    return exec_safely((struct exec){call, path, arguments, environment, 0, 0});
}

#define EXECS_LIST(name, call, has_environment)                                                    \
    WRAPPER(int, name, (const char *path, char *first, ...))                                       \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        int status = exec_list(call, path, first, list, has_environment);                          \
        va_end(list);                                                                              \
        return status;                                                                             \
    }
EXECS_LIST(execl, BY_PATH, false)
EXECS_LIST(execle, BY_PATH, true)
EXECS_LIST(execlp, BY_SEARCH, false)
