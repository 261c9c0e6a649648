#include "collector/core/process_record.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/lock.h"
#include "collector/core/process.h"
#include "common/util/clock.h"

/* How far back a new program looks for the one that it was before exec. */
enum { RECENT_PROCESSES = 1024 };

/* Pooling starts after so many records of a task, or after fewer in an arena that is filling up.
 * The first few runs of each program keep records of their own even then. */
enum { MANY_RECORDS = 1000, FEW_RECORDS = 32, FEW_RUNS = 8 };

static bool is_heap_used_beyond(unsigned quarters)
{
    return process.arena.header->heap.used > process.arena.heap.limit / 4 * quarters;
}

static bool should_pool(arena_offset program)
{
    struct arena_task *task = arena_at(&process.arena, process.task, sizeof *task);
    struct arena_name *name = arena_name_of(&process.arena, program);
    if (!task || !name)
        return false;
    bool is_repeated = name->uses++ >= FEW_RUNS;
    return ++task->process_count > (is_heap_used_beyond(1) ? FEW_RECORDS : MANY_RECORDS) &&
           is_repeated;
}

static bool has_ended(const struct arena_process *record)
{
    if (record->has_successor_started)
        return true;
    if (!record->has_outer_pid || !arena_shares_pids(&process.arena))
        return record->end && !record->successor;
    return syscall(SYS_kill, record->pid, 0) != 0 && errno == ESRCH;
}

static struct process_record next_pooled(struct arena_walk *walk)
{
    arena_offset offset = arena_pool_next(&process.arena, walk);
    return (struct process_record){arena_at(&process.arena, offset, sizeof(struct arena_process)),
                                   offset};
}

/* Leaves `claims` odd, which keeps others away until the record names its new process. */
static struct process_record claim_pooled(arena_offset program)
{
    struct arena_walk walk = arena_walk(&process.arena.header->pooled_processes);
    for (struct process_record pooled; (pooled = next_pooled(&walk)).shared;) {
        struct arena_process *record = pooled.shared;
        uint32_t claims = record->claims;
        if (claims % 2 == 0 && record->task == process.task && record->program == program &&
            has_ended(record) &&
            atomic_compare_exchange_strong(&record->claims, &claims, claims + 1))
            return pooled;
    }
    return (struct process_record){0};
}

static void describe_self(struct arena_process *record)
{
    record->pid = (pid_t)syscall(SYS_getpid);
    record->parent_pid = (pid_t)syscall(SYS_getppid);
    record->has_outer_pid = arena_shares_pids(&process.arena);
    record->has_successor_started = false;
    record->successor = 0;
    record->end = record->user_time_at_exec = record->system_time_at_exec = 0;
}

struct process_record process_record_take(arena_offset program, uint64_t start, bool may_pool)
{
    struct arena *arena = &process.arena;
    bool is_pooled = may_pool && should_pool(program);
    struct process_record record = is_pooled ? claim_pooled(program) : (struct process_record){0};
    if (record.shared) {
        describe_self(record.shared);
        record.shared->claims++;
        return record;
    }
    record.offset = arena_allocate(arena, sizeof *record.shared);
    if (!(record.shared = arena_at(arena, record.offset, sizeof *record.shared))) {
        process_note_full();
        return record;
    }
    describe_self(record.shared);
    record.shared->task = process.task;
    record.shared->program = program;
    record.shared->start = start;
    record.shared->is_pooled =
        is_pooled && arena_pool_add(arena, &arena->header->pooled_processes, record.offset);
    arena_publish(arena, &arena->header->processes, record.offset);
    if (is_pooled && process.plan.trace)
        process_note("a task started so many short processes that those of each program are "
                     "listed together, and are not on the time line");
    return record;
}

static bool awaits_successor(const struct arena_process *record, pid_t pid)
{
    return record->pid == pid && record->task == process.task && record->successor &&
           !record->has_successor_started;
}

struct arena_process *process_record_predecessor(void)
{
    struct arena_process *record;
    pid_t pid = (pid_t)syscall(SYS_getpid);
    struct arena_walk walk = arena_walk(&process.arena.header->pooled_processes);
    while ((record = next_pooled(&walk).shared))
        if (awaits_successor(record, pid))
            return record;
    walk = arena_walk(&process.arena.header->processes);
    walk.length = MIN(walk.length, RECENT_PROCESSES);
    while ((record = arena_next(&process.arena, &walk, sizeof *record)))
        if (record->pid == pid && record->task == process.task)
            return awaits_successor(record, pid) ? record : NULL;
    return NULL;
}

bool process_record_is_old(const struct arena_process *record)
{
    return !record->is_pooled &&
           process.arena.header->processes.last_id - record->link.id > RECENT_PROCESSES / 8;
}

bool process_record_is_deserved(uint64_t cpu_time)
{
    return cpu_time > (is_heap_used_beyond(2) ? 60 * SECOND : SECOND / 4);
}

static struct lock pool_lock;

bool process_record_adopt(arena_offset program, uint64_t start)
{
    pool_lock = (struct lock){0}; /* a thread that fork has left behind may hold it */
    struct process_record record = process_record_take(program, start, true);
    process.pid = (pid_t)syscall(SYS_getpid);
    process.offset = record.offset;
    process.record = record.shared;
    return record.shared;
}

bool process_record_leave_pool(uint64_t now)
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
