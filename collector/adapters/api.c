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
struct call_counter {
    const struct arena_stream *keeper; /* of the tallies in the map */
    volatile sig_atomic_t is_in_use;   /* a signal handler's calls then go uncounted */
    struct quick_clock clock;
    struct hash_map tallies;
    struct callpath_cache paths;
};

/* For a thread's first call, and each one until its counts have gone to its own stream. */
__attribute__((noinline)) static struct call_counter *prepare_counter(struct thread *thread)
{
    struct stream *stream = &thread->stream;
    struct arena_stream *keeper = short_threads_counter_stream(thread);
    if (stream->tally_keeper && (stream->tally_keeper == keeper || stream->counter->is_in_use))
        return stream->counter;
    int saved_errno = errno;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    struct call_counter *counter =
        stream->counter ?: (stream->counter = profile_hpc_pages_map(sizeof *counter));
    if (counter) {
        if (counter->keeper != keeper)
            hash_map_clear(&counter->tallies);
        counter->keeper = stream->tally_keeper = keeper;
        counter->is_in_use = false;
        callpath_cache_forget(&counter->paths);
    }
    signals_mask(SIG_SETMASK, mask);
    errno = saved_errno;
    return counter;
}

static inline struct call_counter *counter_take(struct thread *thread)
{
    if (!thread || !process.is_sampled || !*process.is_original || fork_state.depth)
        return NULL;
    const struct stream *stream = &thread->stream;
    struct call_counter *counter =
        stream->tally_keeper == stream->record ? stream->counter : prepare_counter(thread);
    if (!counter || counter->is_in_use)
        return NULL;
    counter->is_in_use = true;
    atomic_signal_fence(memory_order_seq_cst);
    return counter;
}

static inline void counter_release(struct call_counter *counter)
{
    atomic_signal_fence(memory_order_seq_cst);
    counter->is_in_use = false;
}

static inline struct arena_tally *find_tally(struct call_counter *counter, enum tally_kind kind,
                                             uint32_t context, uint32_t key)
{
    uint64_t identity = ((uint64_t)kind << ARENA_CONTEXT_BITS | context) << 32 | key;
    struct hash_map_entry *entry =
        hash_map_find(&counter->tallies, identity) ?: hash_map_add(&counter->tallies, identity);
    if (entry && !entry->value[0].pointer) {
        int saved_errno = errno;
        entry->value[0].pointer = stream_add_tally(&current_thread->stream, kind, context, key);
        errno = saved_errno;
    }
    return entry ? entry->value[0].pointer : NULL;
}

struct arena_tally *profile_hpc_tally_of_call(const struct call_site *site, enum tally_kind kind,
                                              uint32_t key)
{
    struct thread *thread = current_thread;
    struct call_counter *counter = counter_take(thread);
    if (!counter)
        return NULL;
    struct arena_tally *tally = NULL;
    bool has_window = process.plan.delay || process.plan.duration;
    if (recording_is_on(has_window ? quick_clock_read(&counter->clock) : 0)) {
        struct callpath_step *end = callpath_cache_find(&counter->paths, thread, site);
        if (end->context && (!end->tally || end->key != key)) {
            end->tally = find_tally(counter, kind, end->context, key);
            end->key = key;
        }
        tally = end->tally;
    }
    counter_release(counter);
    return tally;
}

uint64_t profile_hpc_count_now(void)
{
    struct call_counter *counter = current_thread ? current_thread->stream.counter : NULL;
    return counter ? quick_clock_read(&counter->clock) : arena_now(&process.arena);
}

struct arena_tally *profile_hpc_tally(enum tally_kind kind, uint32_t context, uint32_t key)
{
    struct call_counter *counter = counter_take(current_thread);
    if (!counter)
        return NULL;
    struct arena_tally *tally = find_tally(counter, kind, context, key);
    counter_release(counter);
    return tally;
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
