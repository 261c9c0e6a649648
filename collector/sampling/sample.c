#include "collector/sampling/sample.h"

#include <errno.h>
#include <sys/param.h>

#include "collector/base/arch.h"
#include "collector/base/safe_read.h"
#include "collector/core/call_path.h"
#include "collector/core/cct.h"
#include "collector/core/process.h"
#include "collector/core/recording.h"
#include "collector/core/stream.h"
#include "collector/core/timeline.h"
#include "collector/restart/restart.h"
#include "collector/sampling/event_source.h"
#include "collector/sampling/path_hook.h"
#include "collector/sampling/signal_stack.h"
#include "collector/sampling/thread.h"
#include "collector/unwind/rule_cache.h"
#include "collector/unwind/walk.h"

static void append_frame(struct call_path *path, uint64_t address)
{
    struct unwind_rule rule;
    rule_find(&(struct safe_reader){0}, address, true, &rule);
    if (rule.frame)
        path->frames[path->depth++] = rule.frame;
}

uint32_t sample_entry(enum path_end end, bool is_main)
{
    if (end == PATH_WHOLE)
        return process.entries[is_main ? FRAME_MAIN_THREAD : FRAME_THREAD];
    if (end == PATH_TOO_DEEP)
        process_note("some call paths are deeper than 1,000 frames; their innermost were kept");
    return process.entries[end == PATH_TOO_DEEP ? FRAME_TOO_DEEP : FRAME_PARTIAL];
}

uint32_t sample_context_of_path(struct thread *thread, uint64_t outermost)
{
    if (outermost)
        append_frame(&thread->path, outermost);
    uint32_t entry = sample_entry(thread->path.end, thread->stack.is_main);
    return cct_add_path(&thread->cct_cache, entry, &thread->path);
}

static void walk(struct thread *thread, struct registers *registers, uint64_t skip_below,
                 const void *callee)
{
    thread->path.depth = 0;
    if (callee)
        append_frame(&thread->path, (uint64_t)callee);
    stack_walk(&thread->stack, registers, skip_below, &thread->path);
}

/* `callee` is NULL for a sample. For a call it becomes the innermost frame, in place of those whose
 * stack pointer is below `skip_below`. */
static uint32_t context_at(struct thread *thread, struct registers *registers, uint64_t skip_below,
                           const void *callee)
{
    if (!thread->active_hooks) {
        walk(thread, registers, skip_below, callee);
        return sample_context_of_path(thread, 0);
    }
    struct path_edit edit = {.is_sample = !callee};
    path_hooks_prepare(thread, &edit);
    thread->stack.splice_sp = edit.splice_sp;
    walk(thread, registers, skip_below, callee);
    thread->stack.splice_sp = 0;
    path_hooks_edit(thread, &edit);
    uint32_t context = edit.parent ? cct_add_path(&thread->cct_cache, edit.parent, &thread->path)
                                   : sample_context_of_path(thread, 0);
    path_hooks_located(thread, &edit, context);
    return context;
}

struct located_call {
    struct thread *thread;
    const void *callee;
    uint64_t caller_sp;
    struct registers registers;
    uint32_t context;
};

static void locate_call(void *data)
{
    struct located_call *call = data;
    call->context = context_at(call->thread, &call->registers, call->caller_sp, call->callee);
}

uint32_t sample_context_of_call(struct thread *thread, const void *callee, uint64_t caller_sp)
{
    struct located_call call = {.thread = thread, .callee = callee, .caller_sp = caller_sp};
    arch_here(call.registers.value);
    sample_call_on_work_stack(thread, locate_call, &call);
    return call.context;
}

struct sample {
    struct thread *thread;
    ucontext_t *interrupted;
    int timer; /* the number of the event whose timer fired, or -1 */
    uint64_t now;
    uint32_t context;
};

static uint32_t locate(struct sample *sample)
{
    struct thread *thread = sample->thread;
    /* A signal that a guarded call held back belongs to that call, not to where it arrives. */
    if (thread->is_ending_wait && thread->stream.record->blocked_context)
        return thread->stream.record->blocked_context;
    struct registers registers;
    arch_interrupted(registers.value, sample->interrupted);
    return context_at(thread, &registers, 0, NULL);
}

static void add_points(const struct sample *sample, const struct event_source *source,
                       uint64_t running_time)
{
    struct thread *thread = sample->thread;
    uint64_t end = source->event->source == SOURCE_WALL_CLOCK ? source->charged : sample->now;
    uint64_t elapsed = end - MIN(thread->last_point, end);
    /* A gap no longer than a tick may be only the coarseness of the CPU clock. */
    if (elapsed > running_time + MAX(running_time / 2, process.tick))
        timeline_add_point(&thread->stream, (struct point){end - running_time, ROOT_CONTEXT});
    timeline_add_point(&thread->stream, (struct point){end, sample->context});
    thread->last_point = end;
}

/* Recording may have been turned on or off during a long wait. Returns the part that counts. */
static uint64_t recorded_wall_time(const struct sample *sample, const struct event_source *source,
                                   uint64_t amount)
{
    struct thread *thread = sample->thread;
    uint64_t before = thread->recorded_time;
    thread->recorded_time = recording_time(source->charged);
    thread->stream.record->wall_charged = source->charged;
    if (amount > 2 * source->period)
        return MIN(amount, thread->recorded_time - MIN(before, thread->recorded_time));
    return recording_is_on(sample->now) ? amount : 0;
}

static void charge(struct sample *sample, uint32_t event)
{
    struct thread *thread = sample->thread;
    struct event_source *source = &thread->sources[event];
    struct arena_stream *record = thread->stream.record;
    struct sample_weight weight =
        event_source_weigh(source, sample->timer == (int)event, sample->now);
    bool is_wall_clock = source->event->source == SOURCE_WALL_CLOCK;
    if (is_wall_clock && weight.amount)
        weight.amount = weight.running_time = recorded_wall_time(sample, source, weight.amount);
    if (!weight.amount || !(is_wall_clock || recording_is_on(sample->now)))
        return;

    if (!sample->context)
        thread->last_context = sample->context = locate(sample);
    if (!stream_add(&thread->stream, sample->context, event, weight.amount)) {
        counter_add(&record->lost_samples, 1 + weight.lost_samples);
        return;
    }
    /* All expiries of the timer during a guarded call arrive as one signal. */
    counter_add(&record->samples[event],
                is_wall_clock ? MAX(weight.amount / source->period, 1) : 1);
    counter_add(&record->lost_samples, weight.lost_samples);
    counter_add(&record->partial_samples,
                thread->path.end == PATH_PARTIAL || thread->path.end == PATH_BUSY);
    if (event == process.timeline_event)
        add_points(sample, source, weight.running_time);
}

static bool is_by_wall_clock(const struct sample *sample)
{
    return (uint32_t)sample->timer < process.plan.event_count &&
           process.plan.events[sample->timer].source == SOURCE_WALL_CLOCK;
}

static void take(void *data)
{
    struct sample *sample = data;
    struct thread *thread = sample->thread;
    int saved_errno = errno;
    sample->now = arena_now(&process.arena);
    /* blocked_context tells the writer where a waiting thread is. This one is running again. */
    if (!thread->is_ending_wait && thread->stream.record->blocked_context)
        thread->stream.record->blocked_context = ROOT_CONTEXT;
    if (sample->now >= thread->ignore_until) {
        for (uint32_t event = 0; event < process.plan.event_count; event++)
            charge(sample, event);
        if (sample->now - thread->times_read_at > 50 * MILLISECOND) {
            thread->times_read_at = sample->now;
            thread_read_times(thread);
            if (thread->stream.is_pooled)
                thread_consider_leaving_pool(thread, sample->now);
        }
        /* After a slow sample, such as of a deep stack, leave the program as long to run. */
        uint64_t end = arena_now(&process.arena), spent = end - sample->now;
        if (spent > SECOND / HIGHEST_RATE / 2)
            thread->ignore_until = end + MIN(spent, 2 * MILLISECOND);
    }
    signal_stack_recover(&thread->signal_stack, sample->interrupted);
    /* The signal may have cut a system call short. That call is then made again with the signal
     * held back, and the thread waits at this sample's context. */
    if (process.needs_eintr_guard && !thread->is_ending_wait) {
        if (!thread->has_waited)
            thread->has_waited = true;
        if (restart_after_sample(sample->interrupted, is_by_wall_clock(sample)))
            thread->stream.record->blocked_context = sample->context;
    }
    errno = saved_errno;
}

void sample_on_signal(const siginfo_t *information, ucontext_t *context)
{
    struct sample sample = {
        .thread = current_thread,
        .interrupted = context,
        .timer = information->si_code == SI_TIMER ? information->si_value.sival_int : -1,
    };
    if (sample.thread && thread_begin_work(sample.thread)) {
        sample_call_on_work_stack(sample.thread, take, &sample);
        thread_end_work(sample.thread);
    }
}
