/* exec resets the signal's handler, so a sample still on its way would kill the new program. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

#include "collector/process.h"
#include "collector/signals.h"
#include "collector/thread.h"
#include "collector/wrap.h"

static bool before_exec(const char *path)
{
    if (!process_is_ours())
        return false;
    struct thread *thread = current_thread;
    struct arena_process *record = process.record;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (thread)
        thread_stop_sources(thread);
    /* A shell tries every directory of PATH in turn, and each attempt need not be kept. */
    bool exists =
        path && (!strrchr(path, '/') || syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0);
    if (exists) {
        process_settle();
        if (thread) {
            record->user_time_at_exec = thread->user_time_before + thread->stream.record->user_time;
            record->system_time_at_exec =
                thread->system_time_before + thread->stream.record->system_time;
        }
        record->successor = arena_copy(&process.arena, path, strlen(path) + 1);
    }
    signals_mask(SIG_SETMASK, mask & ~SAMPLING_MASK);
    return true;
}

static int exec_failed(bool was_prepared)
{
    int saved_errno = errno;
    if (was_prepared) {
        process.record->successor = 0;
        process.record->end = 0;
        if (current_thread)
            thread_start_sources(current_thread);
    }
    errno = saved_errno;
    return -1;
}

#define EXECS(name, path)                                                                          \
    WRAPPER(int, name, ANY_PARAMETERS)                                                             \
    {                                                                                              \
        bool was_prepared = before_exec((const char *)(path));                                     \
        CALL_WITH_ANY(REAL(name));                                                                 \
        return exec_failed(was_prepared);                                                          \
    }
EXECS(execve, a)
EXECS(execv, a)
EXECS(execvp, a)
EXECS(execvpe, a)
EXECS(fexecve, "")
#ifndef STATIC_COLLECTOR
EXECS(execveat, b)
#endif

/* Lays the listed arguments out as an array, for the call that takes one. */
static int exec_list(int(*exec) ANY_PARAMETERS, const char *path, const char *first,
                     va_list arguments, bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, arguments);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    const char *array[count];
    array[0] = first;
    for (size_t i = 1; i < count; i++)
        array[i] = va_arg(arguments, const char *);
    char **environment = has_environment ? va_arg(arguments, char **) : environ;
    return exec((long)path, (long)array, (long)environment, 0, 0, 0);
}

#define EXECS_LIST(name, array_form, has_environment)                                              \
    WRAPPER(int, name, (const char *path, const char *first, ...))                                 \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, first);                                                                \
        int status = exec_list(wrapper_##array_form, path, first, arguments, has_environment);     \
        va_end(arguments);                                                                         \
        return status;                                                                             \
    }
EXECS_LIST(execl, execve, false)
EXECS_LIST(execle, execve, true)
EXECS_LIST(execlp, execvpe, false)
