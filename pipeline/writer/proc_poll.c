#include "pipeline/writer/proc_poll.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "common/util/procfs.h"
#include "common/util/system.h"

/* The task of a process that has not recorded its end, and whose pid is valid in our pid namespace;
 * else NULL. */
static const struct arena_task *task_if_watched(struct arena *arena,
                                                const struct arena_process *process)
{
    const struct arena_task *task = arena_at(arena, process->task, sizeof *task);
    bool seems_to_run = !process->end && task && !task->end;
    return seems_to_run && process->pid > 0 && process->has_outer_pid ? task : NULL;
}

/* A process that is killed cannot record its end, and its threads would seem blocked for ever. */
static void record_if_killed(struct arena *arena, struct arena_process *process)
{
    const struct arena_task *task = task_if_watched(arena, process);
    uint64_t running = 0;
    if (task && process->pid != task->program_pid && kill(process->pid, 0) != 0 && errno == ESRCH)
        atomic_compare_exchange_strong(&process->end, &running, arena_now(arena));
}

/* The second number in schedstat is the time that the thread has waited for a core, in ns. */
static void read_run_queue_wait(struct arena *arena, const struct arena_process *process,
                                struct arena_stream *stream)
{
    char path[64];
    struct arena_queue *queue = &stream->queue;
    uint64_t changes = stream->changes;
    uint64_t reading = procfs_read_queue_time(
        TEXT_FORMAT(path, "/proc/%d/task/%d/schedstat", process->pid, stream->thread_id));
    if (reading <= queue->reading) {
        queue->changes = changes;
        return;
    }
    queue->time = MIN(queue->time + reading - queue->reading, arena_now(arena) - stream->start);
    queue->reading = reading;
}

void proc_poll_update(struct arena *arena)
{
    struct arena_walk walk = arena_walk(&arena->header->processes);
    for (struct arena_process *process; (process = arena_next(arena, &walk, sizeof *process));)
        record_if_killed(arena, process);

    /* schedstat is read only for threads whose stream has changed, so sleeping threads cost
     * nothing. A starved thread does not change its stream either, so reading goes on until its
     * wait stops growing. A main thread is always read. */
    walk = arena_walk(&arena->header->streams);
    for (struct arena_stream *stream; (stream = arena_next(arena, &walk, sizeof *stream));) {
        const struct arena_process *process = arena_at(arena, stream->process, sizeof *process);
        if (!stream->end && process && !process->end &&
            (stream->changes != stream->queue.changes || stream->thread_id == process->pid) &&
            task_if_watched(arena, process))
            read_run_queue_wait(arena, process, stream);
    }
}
