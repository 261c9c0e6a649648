/* The queues of devices, each a stream of kind STREAM_GPU. */
#include "collector/adapters/api.h"

#include <errno.h>
#include <string.h>

#include "collector/base/pages.h"
#include "collector/core/counters.h"

struct device_queue {
    pid_t pid; /* of the process that opened it */
    struct stream stream;
    struct hash_map counters;
};

struct device_queue *profile_hpc_queue_open(const char *name)
{
    static _Atomic uint32_t queue_count;
    struct device_queue *queue =
        process_is_measured() ? profile_hpc_pages_map(sizeof *queue) : NULL;
    if (!queue)
        return NULL;
    int saved_errno = errno;
    arena_offset offset;
    struct arena_stream *record = stream_allocate(sizeof *record, &offset);
    if (record) {
        record->process = process.offset;
        record->kind = STREAM_GPU;
        record->number = queue_count++;
        record->start = arena_now(&process.arena);
        memcpy(record->name, name, strnlen(name, sizeof record->name));
        arena_publish(&process.arena, &process.arena.header->streams, offset);
        queue->pid = process.pid;
        queue->stream.record = queue->stream.counter_stream = record;
    } else {
        profile_hpc_pages_unmap(queue, sizeof *queue);
    }
    errno = saved_errno;
    return record ? queue : NULL;
}

static bool queue_is_ours(const struct device_queue *queue)
{
    return queue && process_is_measured() && queue->pid == process.pid;
}

void profile_hpc_queue_count(struct device_queue *queue, uint32_t context, uint32_t metric,
                             uint64_t amount)
{
    struct arena_counter *counter =
        queue_is_ours(queue) && context && metric
            ? stream_find_counter(&queue->counters, &queue->stream, COUNTER_METRIC, context, metric)
            : NULL;
    if (counter)
        counter_add(&counter->amounts[0], amount);
}

void profile_hpc_queue_timed_record(struct device_queue *queue, const struct timed_record *record)
{
    if (queue_is_ours(queue) && process.plan.trace)
        stream_add_timed(&queue->stream, record);
}
