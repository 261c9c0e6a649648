#include "collector/sampling/flush.h"

#include "collector/core/call_path.h"
#include "collector/core/process.h"
#include "collector/core/recording.h"
#include "collector/core/stream.h"
#include "collector/sampling/event_source.h"
#include "collector/sampling/sample.h"
#include "collector/sampling/thread.h"

/* Where time belongs that no sample has placed: under the thread's own function. */
static uint32_t unplaced_context(struct thread *thread, enum named_frame frame)
{
    thread->path.end = PATH_WHOLE;
    thread->path.depth = 0;
    thread->path.frames[thread->path.depth++] = arena_frame(NAMED_MODULE, frame);
    return sample_context_of_path(thread, (uint64_t)thread->routine);
}

void flush_into(struct thread *thread, struct stream *stream, enum named_frame frame)
{
    uint64_t now = arena_now(&process.arena);
    for (uint32_t i = 0; i < process.plan.event_count; i++) {
        struct event_source *source = &thread->sources[i];
        uint64_t amount = event_source_flush(source, now);
        if (source->event->source == SOURCE_WALL_CLOCK)
            thread->stream.record->wall_charged = now;
        if (!amount || !recording_is_on(now))
            continue;
        bool follows_a_sample = thread->last_context && amount < source->period + 5 * process.tick;
        uint32_t context =
            follows_a_sample ? thread->last_context : unplaced_context(thread, frame);
        stream_add(stream, context, i, amount);
    }
    thread->stream.record->blocked_context = ROOT_CONTEXT;
}

static void flush_on_work_stack(void *thread)
{
    flush_into(thread, &((struct thread *)thread)->stream, FRAME_NOT_SAMPLED);
}

void flush_thread(struct thread *thread)
{
    thread_read_times(thread);
    if (thread->signal_stack.programs_is_registered &&
        arena_now(&process.arena) > thread->times_read_at + SECOND / 4)
        process_note(
            "a thread was not sampled in, or after it jumped out of, a signal handler on a "
            "small alternate stack");
    sample_call_on_work_stack(thread, flush_on_work_stack, thread);
}
