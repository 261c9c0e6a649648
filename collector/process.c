#include "collector/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "collector/gate.h"
#include "collector/libc.h"
#include "collector/pages.h"
#include "collector/process_record.h"
#include "collector/rules.h"
#include "collector/signals.h"
#include "collector/thread.h"
#include "collector/wrap.h"
#include "common/program_file.h"

struct process process;
static struct lock pool_lock;

/* What pthread_atfork calls. Unlike that, it can be a weak reference. */
int register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                    void *library) __asm__("__register_atfork");
#ifdef STATIC_COLLECTOR
#define IS_GLIBC true
#else
__typeof__(register_atfork) register_atfork __attribute__((weak));
#define IS_GLIBC (register_atfork != NULL)
#endif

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

void process_note_unprofiled(const char *program, const char *cause)
{
    const char *parts[] = {program, " was not profiled: ", cause};
    char note[512], *end = note;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        size_t length = MIN(strlen(parts[i]), i ? 100 : 300);
        end = (char *)memcpy(end, parts[i], length) + length;
    }
    *end = 0;
    arena_note(&process.arena, note);
}

static void note_limit(void)
{
    process_note("some threads or calls were not measured, so as to leave the program its limit on "
                 "memory (see ulimit -v and -d)");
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

    process.arena_inode = status.st_ino;
    process.arena.heap.may_map = process.arena.tree.may_map = pages_reserve;
    process.plan = process.arena.header->plan;
    process.plan.event_count = MIN(process.plan.event_count, MOST_EVENTS);
    process.plan.exclude[sizeof process.plan.exclude - 1] = 0;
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

static bool publish(arena_offset program, uint64_t start)
{
    struct process_record record = process_record_take(program, start, true);
    process.pid = (pid_t)syscall(SYS_getpid);
    process.offset = record.offset;
    process.record = record.shared;
    return record.shared;
}

bool process_leave_pool(uint64_t now)
{
    lock_take(&pool_lock);
    struct arena_process *pooled = process.record;
    struct process_record own = {0};
    if (pooled->is_pooled && (own = process_record_take(pooled->program, now, false)).shared) {
        pooled->end = now;
        process.offset = own.offset;
        process.record = own.shared;
    }
    lock_release(&pool_lock);
    return !process.record->is_pooled;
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
    if (current_thread && thread_begin_work(current_thread)) {
        thread_stop_sources(current_thread);
        thread_end_work(current_thread);
    }
    process_settle();
    signals_mask(SIG_SETMASK, mask);
}

void process_step_aside(const char *note)
{
    if (!process_is_ours())
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (atomic_exchange(&process.is_sampled, false)) {
        thread_stop_all_sources();
        signals_discard_samples();
        thread_await_end_of_samples();
        process_settle();
        process_note(note);
    }
    if (current_thread)
        signal_stack_remove(&current_thread->signal_stack);
    current_thread = NULL;
    signals_mask(SIG_SETMASK, mask);
}

/* The collector in a later program then finds no arena, and does nothing. */
static void hide_arena_from_children(void)
{
    char *address = getenv(ARENA_VARIABLE);
    if (address && *address)
        *address = 'x';
}

void process_step_aside_for_filter(void)
{
    /* The child of vfork must leave its parent's memory alone. */
    if (process.is_filtered || (*process.is_no_copy && syscall(SYS_getpid) != process.pid))
        return;
    process_step_aside("a process was sampled only until it installed a seccomp filter that "
                       "forbids some of the collector's system calls");
    process.is_filtered = true;
    hide_arena_from_children();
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
    bool is_guarded, was_blocked;
} forking;

#ifndef STATIC_COLLECTOR
PAD_THREAD_LOCAL_STORAGE(sizeof forking + sizeof(struct thread *));
#endif

bool process_is_forking(void)
{
    return forking.depth;
}

static void before_fork(void)
{
    if (forking.depth++ || !(forking.is_guarded = process.is_sampled))
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    forking.was_blocked = mask & SAMPLING_MASK;
    while (!lock_take_for_fork(&rules_lock))
        syscall(SYS_sched_yield);
    signals_mask(SIG_SETMASK, mask | SAMPLING_MASK);
}

static void after_fork(void)
{
    if (--forking.depth || !forking.is_guarded)
        return;
    lock_release(&rules_lock);
    if (!forking.was_blocked)
        signals_mask(SIG_UNBLOCK, SAMPLING_MASK);
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    process.was_forked = true;
    if (process.is_sampled) {
        signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
        uint64_t now = arena_now(&process.arena);
        *process.is_no_copy = true;
        pool_lock = (struct lock){0};
        if ((process.is_sampled = publish(process.record->program, now)))
            thread_restart_after_fork(now);
        else if (current_thread)
            signal_stack_remove(&current_thread->signal_stack);
        signals_mask(SIG_SETMASK, mask);
    }
    if (!process.is_sampled)
        all_threads = current_thread = NULL;
    after_fork();
    errno = saved_errno;
}

/* Why this program must run without us, or NULL. */
static const char *reason_to_stay_out(const char *path)
{
    /* A script or a link goes by the name that it was started under. */
    const char *started_as = (const char *)getauxval(AT_EXECFN), *preloads = getenv("LD_PRELOAD");
    if (started_as && program_file_is_excluded(process.plan.exclude, started_as)) {
        hide_arena_from_children();
        return PROGRAM_IS_EXCLUDED;
    }
    if (program_file_is_excluded(process.plan.exclude, path))
        return PROGRAM_IS_EXCLUDED;
    if (preloads && strstr(preloads, "/vgpreload_core"))
        return "it runs under Valgrind, which would take a sample's reads for errors";
    if (!rules_start() || !(process.is_no_copy = profile_hpc_pages_map(1)))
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
    if (!publish(arena_intern(&process.arena, path), start))
        return;
    const char *reason = reason_to_stay_out(path);
    if (reason) {
        process_note_unprofiled(path, reason);
        process.record->end = now;
        return;
    }
    pages_on_refusal = note_limit;
    madvise(process.is_no_copy, process.page_size, MADV_WIPEONFORK);
    *process.is_no_copy = true;
    gate_start(task->start);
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
    const char *address = secure_getenv(ARENA_VARIABLE);
    if (address && IS_GLIBC && attach(address))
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
