#include "collector/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "collector/gate.h"
#include "collector/libc.h"
#include "collector/rules.h"
#include "collector/signals.h"
#include "collector/thread.h"
#include "collector/wrap.h"

struct process process;

/* What pthread_atfork calls. Unlike that, it can be a weak reference. */
int register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                    void *library) __asm__("__register_atfork") __attribute__((weak));

void process_note(const char *text)
{
    static const char *_Atomic latest;
    if (latest != text) {
        latest = text;
        arena_note(&process.arena, text);
    }
}

void process_note_full(void)
{
    process_note("the node-local space for measurements ran out, so new call paths were cut short "
                 "or lost; raise local-size, or free space in local-dir");
}

bool process_is_ours(void)
{
    return process.is_sampled && syscall(SYS_getpid) == process.pid;
}

static bool attach(const char *address)
{
    char *path;
    process.task = parse_number(address, &path, 10);
    int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int file = *path == ':' ? (int)syscall(SYS_openat, AT_FDCWD, path + 1, flags) : -1;
    if (file < 0)
        return false;
    /* A process that outlives its run still has the name, which another user may have taken. */
    struct stat status;
    bool opened = syscall(SYS_fstat, file, &status) == 0 && status.st_uid == syscall(SYS_geteuid) &&
                  arena_open(&process.arena, file);
    syscall(SYS_close, file);
    if (!opened)
        return false;

    process.plan = process.arena.header->plan;
    process.plan.event_count = MIN(process.plan.event_count, MOST_EVENTS);
    const struct event *events = process.plan.events;
    for (uint32_t i = 0; i < process.plan.event_count; i++) {
        if (!events[i].frequency && !events[i].period)
            return false;
        if (events[i].source == SOURCE_WALL_CLOCK ||
            (events[i].source == SOURCE_CPU_CLOCK &&
             events[process.timeline_event].source != SOURCE_WALL_CLOCK))
            process.timeline_event = i;
    }
    process.needs_shield = events_need_shield(events, process.plan.event_count);
    process.page_size = getpagesize();
    process.tick = kernel_tick();
    return true;
}

struct arena_process *process_add_record(arena_offset program, uint64_t start, arena_offset *offset)
{
    *offset = arena_allocate(&process.arena, sizeof *process.record);
    struct arena_process *record = arena_at(&process.arena, *offset, sizeof *record);
    if (!record) {
        process_note_full();
        return NULL;
    }
    record->task = process.task;
    record->pid = (pid_t)syscall(SYS_getpid);
    record->parent_pid = (pid_t)syscall(SYS_getppid);
    record->has_outer_pid = arena_shares_pids(&process.arena);
    record->program = program;
    record->start = start;
    arena_publish(&process.arena, &process.arena.header->processes, *offset);
    return record;
}

static bool publish(arena_offset program, uint64_t start)
{
    process.pid = (pid_t)syscall(SYS_getpid);
    *process.is_no_copy = true;
    process.record = process_add_record(program, start, &process.offset);
    return process.record;
}

static arena_offset copy_program_path(void)
{
    char path[PATH_MAX] = "";
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    return arena_copy(&process.arena, path, strlen(path) + 1);
}

/* The program that turned into this one by exec, whose thread clocks this one continues. */
static const struct arena_process *find_predecessor(void)
{
    const struct arena_process *record;
    pid_t pid = (pid_t)syscall(SYS_getpid);
    struct arena_walk walk = arena_walk(&process.arena.header->processes);
    walk.length = MIN(walk.length, RECENT_PROCESSES);
    while ((record = arena_next(&process.arena, &walk, sizeof *record)))
        if (record->pid == pid && record->task == process.task)
            return record->successor ? record : NULL;
    return NULL;
}

void process_settle(void)
{
    uint64_t now = arena_now(&process.arena);
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        if (thread == current_thread) {
            thread_settle(thread);
        } else if (thread->id && thread->stream.record) {
            thread_read_times(thread);
            /* What is left unsettled of its wait is only the part while the gate was open. */
            uint64_t open = gate_open_time(now) - MIN(thread->open_time, gate_open_time(now));
            if (thread->stream.record->wall_charged + open < now)
                thread->stream.record->wall_charged = now - open;
        }
    }
    process.record->end = arena_now(&process.arena);
}

static void process_end(int status, void *data)
{
    (void)status, (void)data;
    if (!process_is_ours())
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (current_thread)
        thread_stop_sources(current_thread);
    process_settle();
    signals_mask(SIG_SETMASK, mask);
}

#define ENDS_AT_ONCE(name)                                                                         \
    WRAPPER(void, name, (int status))                                                              \
    {                                                                                              \
        process_end(status, NULL);                                                                 \
        REAL(name)(status);                                                                        \
    }
ENDS_AT_ONCE(_exit)
ENDS_AT_ONCE(_Exit)

/* The child must not inherit the rules half changed. And an older kernel starts a fork all over
 * when a signal arrives, so that a large process would never get through. */
static __thread struct {
    unsigned depth;
    bool was_blocked;
} forking;

bool process_is_forking(void)
{
    return forking.depth;
}

static void before_fork(void)
{
    if (forking.depth++)
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    forking.was_blocked = mask & SAMPLING_MASK;
    while (!lock_take_for_fork(&rules_lock))
        syscall(SYS_sched_yield);
    signals_mask(SIG_SETMASK, mask | SAMPLING_MASK);
}

static void after_fork(void)
{
    if (--forking.depth)
        return;
    lock_release(&rules_lock);
    if (!forking.was_blocked)
        signals_mask(SIG_UNBLOCK, SAMPLING_MASK);
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    uint64_t now = arena_now(&process.arena);
    process.is_sampled = process.is_sampled && publish(process.record->program, now);
    if (process.is_sampled)
        thread_restart_after_fork(now);
    else
        current_thread = NULL;
    signals_mask(SIG_SETMASK, mask);
    after_fork();
    errno = saved_errno;
}

static void start_sampling(void)
{
    const struct arena_task *task = arena_at(&process.arena, process.task, sizeof *task);
    if (!task || !rules_start() || !(process.is_no_copy = pages_map(1)))
        return;
    madvise(process.is_no_copy, process.page_size, MADV_WIPEONFORK);
    gate_start(task->start);
    const struct arena_process *predecessor = find_predecessor();
    uint64_t now = arena_now(&process.arena);
    uint64_t user = predecessor ? predecessor->user_time_at_exec : 0;
    uint64_t system = predecessor ? predecessor->system_time_at_exec : 0;
    uint64_t start = predecessor
                         ? MIN(predecessor->end, now)
                         : now - MIN(clock_read(CLOCK_THREAD_CPUTIME_ID), now - task->start);
    if (!publish(copy_program_path(), start))
        return;
    /* Whatever else fits in the tree, every sample finds an entry to go under. */
    for (int entry = FRAME_MAIN_THREAD; entry <= FRAME_TOO_DEEP; entry++)
        process.entries[entry] = tree_add(ROOT_CONTEXT, arena_frame(NAMED_MODULE, entry));
    process.no_room_context =
        tree_add(process.entries[FRAME_PARTIAL], arena_frame(NAMED_MODULE, FRAME_NO_ROOM));

    register_atfork(before_fork, after_fork, after_fork_in_child, NULL);
    /* Unlike a destructor, this runs after every other library's. */
    on_exit(process_end, NULL);
    process.is_sampled = true;
    openmp_start();
    thread_start_first(start, user, system);
}

bool process_start(void)
{
    if (process.has_started)
        return process.is_sampled;
    process.has_started = true;
    int saved_errno = errno;
    wrapped_find_all();
    const char *address = secure_getenv(ARENA_VARIABLE);
    bool is_glibc = register_atfork;
    if (address && is_glibc && attach(address))
        start_sampling();
    errno = saved_errno;
    return process.is_sampled;
}

__attribute__((constructor)) static void start_with_the_program(void)
{
    process_start();
}

/* AddressSanitizer otherwise refuses to start behind a preloaded library. */
EXPORTED __attribute__((weak)) const char *asan_options(void) __asm__("__asan_default_options");
const char *asan_options(void)
{
    return "verify_asan_link_order=0";
}
