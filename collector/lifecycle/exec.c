/* exec resets the signal's handler, so a sample still on its way would kill the new program. */
#include "collector/lifecycle/exec.h"

#include <errno.h>
#include <stdarg.h>

#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/core/process_record.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/child_environment.h"
#include "collector/lifecycle/process_stop.h"
#include "collector/sampling/thread.h"

enum exec_call { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_DIRECTORY };

struct exec {
    enum exec_call call;
    const char *path;
    char *const *arguments, *const *environment;
    int fd, flags;
    bool is_inherited; /* the call had no argument for the environment */
};

static int call_exec(char *const *environment, const void *exec);

/* Returns the record that names the successor, so that the writer can tell the user if the
 * collector does not get into it. */
static struct arena_process *record_successor(const char *path, bool is_ours)
{
    struct arena_process *record = process.record;
    if (!is_ours || process_record_is_old(record))
        record = process_record_take(record->program, arena_now(&process.arena), true).shared;
    if (!record)
        return NULL;
    if (is_ours && current_thread) {
        struct thread_times times = thread_times(current_thread);
        record->user_time_at_exec = times.user;
        record->system_time_at_exec = times.system;
    }
    record->end = arena_now(&process.arena);
    record->successor = arena_intern(&process.arena, path);
    return record;
}

static void switch_sources(struct thread *thread, void (*change)(struct thread *))
{
    if (thread && thread_begin_work(thread)) {
        change(thread);
        thread_end_work(thread);
    }
}

static int exec_sampled(const struct exec *exec, bool cannot_succeed, bool is_exempt)
{
    bool is_ours = process_is_ours();
    struct thread *thread = is_ours ? current_thread : NULL;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    switch_sources(thread, thread_stop_sources);
    if (is_ours && !cannot_succeed)
        process_flush();
    struct arena_process *record =
        cannot_succeed || is_exempt ? NULL : record_successor(exec->path, is_ours);
    signals_mask(SIG_SETMASK, mask & ~SAMPLING_MASK);

    int status = cannot_succeed
                     ? call_exec(exec->environment, exec)
                     : child_environment_use(exec->environment, is_exempt, call_exec, exec);
    int saved_errno = errno;
    if (record)
        record->successor = 0;
    if (is_ours)
        process.record->end = 0;
    signals_mask(SIG_BLOCK, ALL_SIGNALS);
    switch_sources(thread, thread_start_sources);
    signals_mask(SIG_SETMASK, mask);
    errno = saved_errno;
    return status;
}

static int exec_safely(struct exec exec)
{
    if (!process.arena.header || process.is_filtered)
        return child_environment_use(exec.environment, process.is_filtered, call_exec, &exec);
    /* A shell tries every directory of PATH in turn, and those attempts need not be kept. The
     * kernel is also the one to complain of a path that is no string. */
    bool is_by_path = exec.call == BY_PATH || (exec.call == BY_DIRECTORY && !exec.flags);
    int directory = exec.call == BY_DIRECTORY ? exec.fd : AT_FDCWD;
    bool cannot_succeed =
        !exec.path || (is_by_path && syscall(SYS_faccessat, directory, exec.path, F_OK) != 0);
    struct child_program program = {directory, exec.path, exec.call == BY_SEARCH};
    bool is_exempt = !cannot_succeed && exec.call != BY_DESCRIPTOR && child_is_exempt(&program);
    if (process.is_sampled)
        return exec_sampled(&exec, cannot_succeed, is_exempt);
    return child_environment_use(exec.environment, is_exempt, call_exec, &exec);
}

int exec_at(int directory, const char *path, char *const *arguments, char *const *environment,
            int flags)
{
    enum exec_call call = directory == AT_FDCWD && !flags ? BY_PATH : BY_DIRECTORY;
    return exec_safely((struct exec){call, path, arguments, environment, directory, flags, false});
}

typedef char *const strings[];

WRAPPER(int, execve, (const char *path, strings arguments, strings environment))
{
    return exec_safely((struct exec){BY_PATH, path, arguments, environment, 0, 0, false});
}

WRAPPER(int, execv, (const char *path, strings arguments))
{
    return exec_safely((struct exec){BY_PATH, path, arguments, environ, 0, 0, true});
}

WRAPPER(int, execvpe, (const char *path, strings arguments, strings environment))
{
    return exec_safely((struct exec){BY_SEARCH, path, arguments, environment, 0, 0, false});
}

WRAPPER(int, execvp, (const char *path, strings arguments))
{
    return exec_safely((struct exec){BY_SEARCH, path, arguments, environ, 0, 0, true});
}

WRAPPER(int, fexecve, (int fd, strings arguments, strings environment))
{
    return exec_safely(
        (struct exec){BY_DESCRIPTOR, "a program", arguments, environment, fd, 0, false});
}

#ifndef STATIC_COLLECTOR
WRAPPER(int, execveat,
        (int fd, const char *path, strings arguments, strings environment, int flags))
{
    return exec_at(fd, path, arguments, environment, flags);
}
#endif

static int call_exec(char *const *environment, const void *data)
{
    const struct exec *exec = data;
    switch (exec->call) {
    case BY_PATH:
        if (exec->is_inherited && environment == environ)
            return REAL(execv)(exec->path, exec->arguments);
        return REAL(execve)(exec->path, exec->arguments, environment);
    case BY_SEARCH:
        if (exec->is_inherited && environment == environ)
            return REAL(execvp)(exec->path, exec->arguments);
        return REAL(execvpe)(exec->path, exec->arguments, environment);
    case BY_DESCRIPTOR:
        return REAL(fexecve)(exec->fd, exec->arguments, environment);
    default:
        return (int)syscall(SYS_execveat, exec->fd, exec->path, exec->arguments, environment,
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
    return exec_safely((struct exec){call, path, arguments, environment, 0, 0, false});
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
