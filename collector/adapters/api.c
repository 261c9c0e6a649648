#include "collector/adapters/api.h"

#include <errno.h>

#include "collector/base/hash_map.h"
#include "collector/base/pages.h"
#include "collector/base/raw_signals.h"
#include "collector/core/counters.h"
#include "collector/core/process.h"
#include "collector/core/quick_clock.h"
#include "collector/core/recording.h"
#include "collector/core/stream.h"
#include "collector/sampling/callpath_cache.h"
#include "collector/sampling/short_threads.h"
#include "collector/sampling/thread.h"

/* What one thread needs for counting. It passes on to the next with the rest of its stream. */
struct call_state {
    const struct arena_stream *keeper; /* of the counters in the map */
    volatile sig_atomic_t is_in_use;   /* a signal handler's calls then go uncounted */
    struct quick_clock clock;
    struct hash_map counters;
    struct callpath_cache paths;
};

/* For a thread's first call, and each one until its counts have gone to its own stream. */
__attribute__((noinline)) static struct call_state *prepare_state(struct thread *thread)
{
    struct stream *stream = &thread->stream;
    struct arena_stream *keeper = short_threads_counter_stream(thread);
    if (stream->counter_keeper &&
        (stream->counter_keeper == keeper || stream->call_state->is_in_use))
        return stream->call_state;
    int saved_errno = errno;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    struct call_state *state =
        stream->call_state ?: (stream->call_state = profile_hpc_pages_map(sizeof *state));
    if (state) {
        if (state->keeper != keeper)
            hash_map_clear(&state->counters);
        state->keeper = stream->counter_keeper = keeper;
        state->is_in_use = false;
        callpath_cache_forget(&state->paths);
    }
    signals_mask(SIG_SETMASK, mask);
    errno = saved_errno;
    return state;
}

static inline struct call_state *state_take(struct thread *thread)
{
    if (!thread || !process.is_sampled || !*process.is_original || fork_state.depth)
        return NULL;
    const struct stream *stream = &thread->stream;
    struct call_state *state =
        stream->counter_keeper == stream->record ? stream->call_state : prepare_state(thread);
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

static inline struct arena_counter *find_counter(struct call_state *state, enum counter_kind kind,
                                                 uint32_t context, uint32_t key)
{
    uint64_t identity = ((uint64_t)kind << ARENA_CONTEXT_BITS | context) << 32 | key;
    struct hash_map_entry *entry =
        hash_map_find(&state->counters, identity) ?: hash_map_add(&state->counters, identity);
    if (entry && !entry->value[0].pointer) {
        int saved_errno = errno;
        entry->value[0].pointer = stream_add_counter(&current_thread->stream, kind, context, key);
        errno = saved_errno;
    }
    return entry ? entry->value[0].pointer : NULL;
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
        if (end->context && (!end->counter || end->key != key)) {
            end->counter = find_counter(state, kind, end->context, key);
            end->key = key;
        }
        counter = end->counter;
    }
    state_release(state);
    return counter;
}

uint64_t profile_hpc_count_now(void)
{
    struct call_state *state = current_thread ? current_thread->stream.call_state : NULL;
    return state ? quick_clock_read(&state->clock) : arena_now(&process.arena);
}

struct arena_counter *profile_hpc_counter(enum counter_kind kind, uint32_t context, uint32_t key)
{
    struct call_state *state = state_take(current_thread);
    if (!state)
        return NULL;
    struct arena_counter *counter = find_counter(state, kind, context, key);
    state_release(state);
    return counter;
}

void profile_hpc_count_event(const struct mpi_event *event)
{
    int saved_errno = errno;
    if (current_thread)
        stream_add_event(&current_thread->stream, event);
    errno = saved_errno;
}

uint32_t profile_hpc_count_name(const char *name, const char *otherwise)
{
    int saved_errno = errno;
    /* A script may use a new file every second, and must leave room for what it runs later. */
    bool has_room = process.arena.header->heap.used < process.arena.heap.limit / 8 * 3;
    arena_offset offset = arena_intern(&process.arena, has_room ? name : otherwise);
    errno = saved_errno;
    return offset;
}

void profile_hpc_count_note(const char *text)
{
    int saved_errno = errno;
    arena_note(&process.arena, text);
    errno = saved_errno;
}

void profile_hpc_count_pause(bool paused)
{
    recording_set_paused(paused);
}

const struct process *profile_hpc_count_process(void)
{
    return &process;
}
