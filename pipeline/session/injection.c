#include "pipeline/session/injection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "common/launch/preload.h"
#include "common/util/error.h"
#include "common/util/install.h"
#include "common/util/program_file.h"
#include "common/util/system.h"

static void add_library(struct injection *injection, const char *directory, const char *name)
{
    size_t length = strlen(injection->preload);
    if (snprintf(injection->preload + length, sizeof injection->preload - length, ":%s/%s",
                 directory, name) >= (int)(sizeof injection->preload - length))
        injection->preload[length] = 0;
}

static void list_libraries(struct injection *injection, const struct arena_plan *plan)
{
    char directory[PATH_MAX];
    installed_path(directory, INSTALLED_LIBRARIES, NULL);
    preload_make_plain(directory);
    TEXT_FORMAT(injection->preload, "%s/" COLLECTOR_LIBRARY, directory);
    for (enum adapter_id adapter = 0; adapter < ADAPTER_COUNT; adapter++)
        if (plan->adapters >> adapter & 1)
            add_library(injection, directory, adapters[adapter].library);
    if (events_need_eintr_guard(plan->events, MIN(plan->event_count, MAX_EVENTS)))
        add_library(injection, directory, EINTR_GUARD_LIBRARY);
}

/* The user's own options come later, and so win. */
static void allow_preload_before_asan(struct injection *injection)
{
    const char *users = getenv(ASAN_VARIABLE);
    if (!users || !strstr(users, ASAN_OPTION))
        TEXT_FORMAT(injection->variable, ASAN_VARIABLE "=" ASAN_OPTION "%s%s",
                    users && *users ? ":" : "", users ? users : "");
}

bool injection_is_possible(struct error *error)
{
    /* We keep four processes for a task, which count against the user's limit. */
    enum { MIN_PROCESS_LIMIT = 64 };
    struct rlimit processes;
    if (getrlimit(RLIMIT_NPROC, &processes) == 0 && processes.rlim_cur < MIN_PROCESS_LIMIT)
        return error_set(error, EAGAIN,
                         "the limit of %d processes (ulimit -u) leaves none to spare",
                         (int)processes.rlim_cur);
    char path[PATH_MAX];
    if (access(installed_path(path, INSTALLED_LIBRARIES, COLLECTOR_LIBRARY), R_OK) != 0)
        return error_set_errno(error, "cannot read %s", path);
    return preload_make_plain(installed_path(path, INSTALLED_LIBRARIES, NULL)) ||
           error_set(error, EINVAL,
                     "LD_PRELOAD cannot name %s, nor can a link to it be made in ~/.cache", path);
}

void injection_prepare(struct injection *injection, const struct arena_plan *plan,
                       const char *program)
{
    if (program_file_is_32_bit(AT_FDCWD, program))
        return;
    list_libraries(injection, plan);
    allow_preload_before_asan(injection);
}

struct arena_plan injection_plan(const struct settings *settings)
{
    struct arena_plan plan = {.trace = settings->trace,
                              .paused = settings->paused,
                              .delay = settings->delay_ns,
                              .duration = settings->duration_ns,
                              .heap_sampling = settings->memleak_sample};
    for (enum adapter_id adapter = 0; adapter < ADAPTER_COUNT; adapter++)
        plan.adapters |= (uint32_t)settings->adapters[adapter] << adapter;
    memcpy(plan.events, settings->events, sizeof plan.events);
    TEXT_FORMAT(plan.exclude, "%s", settings->exclude);
    return plan;
}
