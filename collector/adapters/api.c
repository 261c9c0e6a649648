#include "collector/adapters/api.h"

#include <errno.h>

#include "collector/base/hash_map.h"
#include "collector/base/pages.h"
#include "collector/base/raw_signals.h"
#include "collector/core/cct.h"
#include "collector/core/counters.h"
#include "collector/core/process.h"
#include "collector/core/quick_clock.h"
#include "collector/core/recording.h"
#include "collector/core/stream.h"
#include "collector/sampling/callpath_cache.h"
#include "collector/sampling/short_threads.h"
#include "collector/sampling/thread.h"

/* What one thread needs for counting. A later thread reuses it, along with the struct thread. */
struct call_state {
    const struct arena_stream
        *counter_stream;             /* the stream that the counters in the map belong to */
    volatile sig_atomic_t is_in_use; /* a signal handler's calls then go uncounted */
    struct quick_clock clock;
    struct hash_map counters;
    struct callpath_cache paths;
};

/* For a thread's first call, and each one until its counts have gone to its own stream. */
__attribute__((noinline)) static struct call_state *prepare_state(struct thread *thread)
{
    struct stream *stream = &thread->stream;
    struct arena_stream *counter_stream = short_threads_counter_stream(thread);
    if (stream->counter_stream &&
        (stream->counter_stream == counter_stream || stream->call_state->is_in_use))
        return stream->call_state;
    int saved_errno = errno;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    struct call_state *state =
        stream->call_state ?: (stream->call_state = profile_hpc_pages_map(sizeof *state));
    if (state) {
        if (state->counter_stream != counter_stream)
            hash_map_clear(&state->counters);
        state->counter_stream = stream->counter_stream = counter_stream;
        state->is_in_use = false;
        callpath_cache_forget(&state->paths);
    }
    signals_mask(SIG_SETMASK, mask);
    errno = saved_errno;
    return state;
}

static inline struct call_state *state_take(struct thread *thread)
{
    if (!thread || !process_is_measured() || fork_state.depth)
        return NULL;
    const struct stream *stream = &thread->stream;
    struct call_state *state =
        stream->counter_stream == stream->record ? stream->call_state : prepare_state(thread);
    if (!state || state->is_in_use)
        return NULL;
    state->is_in_use = true;
    atomic_signal_fence(memory_order_seq_cst);
    return state;
}

static inline void state_release(struct call_state *state)
{
    atomic_signal_fence(memory_order_seq_cst);
    state->is_in_use = false;
}

struct arena_counter *profile_hpc_counter_of_call(const struct call_site *site,
                                                  enum counter_kind kind, uint32_t key)
{
    struct thread *thread = current_thread;
    struct call_state *state = state_take(thread);
    if (!state)
        return NULL;
    struct arena_counter *counter = NULL;
    bool has_window = process.plan.delay || process.plan.duration;
    if (recording_is_on(has_window ? quick_clock_read(&state->clock) : 0)) {
        struct callpath_step *end = callpath_cache_find(&state->paths, thread, site);
        if (end->context && (!end->counter || end->key != key || end->counter->kind != kind)) {
            end->counter =
                stream_find_counter(&state->counters, &thread->stream, kind, end->context, key);
            end->key = key;
        }
        counter = end->counter;
    }
    state_release(state);
    return counter;
}

uint64_t profile_hpc_now(void)
{
    struct call_state *state = current_thread ? current_thread->stream.call_state : NULL;
    return state ? quick_clock_read(&state->clock) : arena_now(&process.arena);
}

struct arena_counter *profile_hpc_counter(enum counter_kind kind, uint32_t context, uint32_t key)
{
    struct call_state *state = state_take(current_thread);
    if (!state)
        return NULL;
    struct arena_counter *counter =
        stream_find_counter(&state->counters, &current_thread->stream, kind, context, key);
    state_release(state);
    return counter;
}

void profile_hpc_mpi_event(const struct mpi_event *event)
{
    int saved_errno = errno;
    if (current_thread)
        stream_add_event(&current_thread->stream, event);
    errno = saved_errno;
}

/* A script may use a new name every second, and must leave room for what it runs later. */
static bool has_room_for_names(void)
{
    return process.arena.header->heap.used < process.arena.heap.limit / 8 * 3;
}

uint32_t profile_hpc_intern(const char *name, const char *otherwise)
{
    int saved_errno = errno;
    arena_offset offset = arena_intern(&process.arena, has_room_for_names() ? name : otherwise);
    errno = saved_errno;
    return offset;
}

void profile_hpc_note(const char *text)
{
    int saved_errno = errno;
    arena_note(&process.arena, text);
    errno = saved_errno;
}

void profile_hpc_set_paused(bool paused)
{
    recording_set_paused(paused);
}

const struct process *profile_hpc_process(void)
{
    return &process;
}

struct thread *profile_hpc_thread(void)
{
    return process.is_sampled ? current_thread : NULL;
}

uint32_t profile_hpc_metric_register(const char *name, enum metric_unit unit, uint32_t flags)
{
    int saved_errno = errno;
    uint32_t metric = arena_intern_metric(&process.arena, name, unit, flags);
    if (!metric)
        process_note_full();
    errno = saved_errno;
    return metric;
}

uint64_t profile_hpc_named_frame(const char *name, const char *file, uint32_t line)
{
    int saved_errno = errno;
    uint64_t frame =
        has_room_for_names() ? arena_intern_frame(&process.arena, name, file, line) : 0;
    if (!frame)
        process_note_full();
    errno = saved_errno;
    return frame ?: arena_frame(NAMED_MODULE, FRAME_NO_ROOM);
}

uint32_t profile_hpc_context_add(uint32_t parent, uint64_t frame)
{
    int saved_errno = errno;
    uint32_t context = parent && process_is_measured() ? cct_add(parent, frame) : 0;
    errno = saved_errno;
    return context ?: parent;
}

void profile_hpc_timed_record(const struct timed_record *record)
{
    struct call_state *state = process.plan.trace ? state_take(current_thread) : NULL;
    if (state) {
        stream_add_timed(&current_thread->stream, record);
        state_release(state);
    }
}
