#include "collector/sampling/short_threads.h"

#include "collector/base/lock.h"
#include "collector/core/process.h"
#include "collector/core/stream.h"
#include "collector/sampling/flush.h"
#include "collector/sampling/sample.h"
#include "collector/sampling/thread.h"
#include "common/util/clock.h"

enum { MAX_SHORT_STREAMS = 1000 };

/* Guards the three below. */
static struct lock short_lock;
static struct stream short_threads;
static uint32_t short_streams; /* of short threads that were not folded, since they had counts */
static struct arena_stream *_Atomic short_counter_stream;

static bool is_short(const struct thread *thread)
{
    return thread->number && !thread->stream.values && !thread->stream.is_pooled &&
           arena_now(&process.arena) - thread->stream.record->start < 100 * MILLISECOND;
}

struct arena_stream *short_threads_counter_stream(const struct thread *thread)
{
    struct arena_stream *shared = short_counter_stream;
    return shared && is_short(thread) ? shared : thread->stream.record;
}

/* Counters cannot move, so their stream must stay. Before such streams fill the arena, later
 * threads share one; if the process has none for that yet, this one becomes it. */
static void count_short_stream(const struct thread *thread)
{
    lock_take(&short_lock);
    if (++short_streams == MAX_SHORT_STREAMS) {
        if (!short_threads.record) {
            short_threads = thread->stream;
            short_threads.record->kind = STREAM_SHORT_THREADS;
            short_threads.record->number = 0;
        }
        short_counter_stream = short_threads.record;
    }
    lock_release(&short_lock);
}

/* A short thread gets no stream of its own, but its time still counts. */
static void fold_into_short_threads(void *data)
{
    struct thread *thread = data;
    struct arena_stream *own = thread->stream.record;
    lock_take(&short_lock);
    if (short_threads.record || stream_open(&short_threads, STREAM_SHORT_THREADS, 0, own->start)) {
        struct arena_stream *all = short_threads.record;
        flush_into(thread, &short_threads, FRAME_NOT_SAMPLED);
        all->user_time += own->user_time;
        all->system_time += own->system_time;
        all->end = arena_now(&process.arena);
        all->thread_count++;
        all->changes++;
        stream_give_up(&thread->stream);
    }
    lock_release(&short_lock);
}

void short_threads_end(struct thread *thread)
{
    struct arena_stream *record = thread->stream.record;
    bool was_short = is_short(thread),
         has_counts = record->counters.first || record->events || record->timed;
    if (was_short && !has_counts) {
        thread_read_times(thread);
        sample_call_on_work_stack(thread, fold_into_short_threads, thread);
    } else {
        flush_thread(thread);
    }
    record->end = arena_now(&process.arena);
    record->changes++;
    if (was_short && has_counts)
        count_short_stream(thread);
}

void short_threads_reset(void)
{
    short_lock = (struct lock){0};
    short_threads = (struct stream){0};
    short_counter_stream = NULL;
    short_streams = 0;
}
