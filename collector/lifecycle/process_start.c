#include "collector/lifecycle/process_start.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/adapters/builtin.h"
#include "collector/base/libc.h"
#include "collector/base/pages.h"
#include "collector/core/cct.h"
#include "collector/core/process.h"
#include "collector/core/process_record.h"
#include "collector/core/recording.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/fork.h"
#include "collector/lifecycle/process_stop.h"
#include "collector/lifecycle/thread_life.h"
#include "collector/unwind/rule_cache.h"
#include "common/events/perf_event.h"
#include "common/launch/contract.h"
#include "common/util/program_file.h"

static void note_limit(void)
{
    process_note("some threads or calls were not measured, so as to leave the program its limit on "
                 "memory (see ulimit -v and -d)");
}

static bool attach(const char *address)
{
    char *path;
    process.task = parse_number(address, &path, 10);
    int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int fd = *path == ':' ? (int)syscall(SYS_openat, AT_FDCWD, path + 1, flags) : -1;
    if (fd < 0)
        return false;
    /* A process that outlives its run still has the arena's path, where another user may since
     * have put a file. */
    struct stat status;
    bool opened = syscall(SYS_fstat, fd, &status) == 0 && status.st_uid == syscall(SYS_geteuid) &&
                  arena_open(&process.arena, fd);
    syscall(SYS_close, fd);
    if (!opened)
        return false;

    process.arena_inode = status.st_ino;
    process.arena.heap.may_map = process.arena.tree.may_map = pages_reserve;
    process.plan = process.arena.header->plan;
    process.plan.event_count = MIN(process.plan.event_count, MAX_EVENTS);
    process.plan.exclude[sizeof process.plan.exclude - 1] = 0;
    const struct event *events = process.plan.events;
    for (uint32_t i = 0; i < process.plan.event_count; i++) {
        if (!events[i].frequency && !events[i].period)
            return false;
    }
    process.timeline_event = events_timeline(events, process.plan.event_count);
    process.needs_eintr_guard = events_need_eintr_guard(events, process.plan.event_count);
    process.page_size = getpagesize();
    process.tick = kernel_tick();
    return true;
}

/* Why this program must run without us, or NULL. */
static const char *reason_to_stay_out(const char *path)
{
    /* A script or a link goes by the name that it was started under. */
    const char *started_as = (const char *)getauxval(AT_EXECFN), *preloads = getenv("LD_PRELOAD");
    if (started_as && program_file_is_excluded(process.plan.exclude, started_as)) {
        process_hide_arena_from_children();
        return PROGRAM_IS_EXCLUDED;
    }
    if (program_file_is_excluded(process.plan.exclude, path))
        return PROGRAM_IS_EXCLUDED;
    if (preloads && strstr(preloads, "/vgpreload_core"))
        return "it runs under Valgrind, which would take a sample's reads for errors";
    if (!rule_cache_start() || !(process.is_original = profile_hpc_pages_map(1)))
        return pages_are_limited() ? "its limit on memory leaves too little room (see ulimit -v)"
                                   : "it could not read /proc, or had no memory left";
    return NULL;
}

static void start_sampling(void)
{
    const struct arena_task *task = arena_at(&process.arena, process.task, sizeof *task);
    if (!task)
        return;
    char path[PATH_MAX] = "";
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    struct arena_process *predecessor = process_record_predecessor();
    uint64_t now = arena_now(&process.arena);
    uint64_t user = predecessor ? predecessor->user_time_at_exec : 0;
    uint64_t system = predecessor ? predecessor->system_time_at_exec : 0;
    uint64_t start = predecessor
                         ? MIN(predecessor->end, now)
                         : now - MIN(clock_read(CLOCK_THREAD_CPUTIME_ID), now - task->start);
    if (predecessor)
        predecessor->has_successor_started = true;
    if (!process_record_adopt(arena_intern(&process.arena, path), start))
        return;
    const char *reason = reason_to_stay_out(path);
    if (reason) {
        process_note_unprofiled(path, reason);
        process.record->end = now;
        return;
    }
    pages_on_refusal = note_limit;
    madvise(process.is_original, process.page_size, MADV_WIPEONFORK);
    *process.is_original = true;
    recording_start(task->start);
    /* Whatever else fits in the tree, every sample finds an entry to go under. */
    for (int entry = FRAME_MAIN_THREAD; entry <= FRAME_TOO_DEEP; entry++)
        process.entries[entry] = cct_add(ROOT_CONTEXT, arena_frame(NAMED_MODULE, entry));
    process.no_room_context =
        cct_add(process.entries[FRAME_PARTIAL], arena_frame(NAMED_MODULE, FRAME_NO_ROOM));

    fork_follow();
    /* Unlike a destructor, this runs after every other library's. */
    on_exit(process_end, NULL);
    process.is_sampled = true;
#define START_ADAPTER(start) start();
    BUILTIN_ADAPTERS(START_ADAPTER)
    thread_start_first(start, user, system);
}

bool process_start(void)
{
    if (process.has_started)
        return process.is_sampled;
    process.has_started = true;
    int saved_errno = errno;
    const char *address = secure_getenv(ARENA_VARIABLE);
    if (address && fork_can_be_followed() && attach(address))
        start_sampling();
    wrapped_find_all();
    errno = saved_errno;
    return process.is_sampled;
}

__attribute__((constructor)) static void start_with_the_program(void)
{
    if (process_start())
        wrapped_publish_all();
}
