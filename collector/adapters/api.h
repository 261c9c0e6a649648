/* All that the collector offers to an adapter. docs/internals.md has a worked example.
 *
 * An adapter is a library that is preloaded into the program after the collector. Usually it wraps
 * some functions (see WRAPPER in wrap.h), and charges amounts to the contexts of their calls. A
 * context is the number of a call path. Where a function here returns a metric, a context or a
 * counter, 0 or NULL means "do not measure this", and is no error.
 *
 * The library may be loaded without the collector, as when a script has rewritten LD_PRELOAD, and
 * every profile_hpc_ function is then NULL. So call those only once adapter_start or
 * adapter_process has returned a process. The functions whose names start with adapter_ are always
 * safe.
 *
 * Everything keeps errno, and all but the adapter_start functions may be called from a signal
 * handler. */
#pragma once

#include "collector/base/linkage.h"
#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/sampling/callpath_cache.h"
#include "collector/sampling/path_hook.h"

#define ADAPTER_API EXPORTED __attribute__((weak))

/* --- Starting --- */

ADAPTER_API void profile_hpc_adapter_start(void);
ADAPTER_API const struct process *profile_hpc_process(void);

/* NULL unless this process is being measured. Its `plan` holds the run's settings. */
static inline const struct process *adapter_process(void)
{
    static const struct process *known;
    if (!known && profile_hpc_process)
        known = profile_hpc_process();
    return known && known->is_sampled ? known : NULL;
}

/* The same for a constructor, which may run before the collector's: starts that first. */
static inline const struct process *adapter_start(void)
{
    if (profile_hpc_adapter_start)
        profile_hpc_adapter_start();
    return adapter_process();
}

/* For the constructor of an adapter that has WRAPPERs. Lets dlsym find them, and prepares CALLEE.
 */
static inline void adapter_start_wrappers(void)
{
    wrapped_publish_all();
    wrapped_find_in_libc();
}

/* A sentence for the user, such as why something could not be measured. Repeats are dropped. */
ADAPTER_API void profile_hpc_note(const char *text);
/* Stops or resumes both counting and sampling. */
ADAPTER_API void profile_hpc_set_paused(bool paused);
/* Nanoseconds since the start of the run on this node, by CLOCK_MONOTONIC. */
ADAPTER_API uint64_t profile_hpc_now(void);

/* --- Metrics and counters --- */

/* Adds a metric to the result, and returns the number by which to charge it, which holds in a child
 * of fork too. The same name is the same metric in every process. It is cut to 63 bytes. `flags`
 * may have METRIC_LEADING, METRIC_DEVICE and METRIC_GAUGE. Amounts are whole
 * numbers of the unit: UNIT_EVENTS, UNIT_BYTES or UNIT_NANOSECONDS. A node has room for 128. */
ADAPTER_API uint32_t profile_hpc_metric_register(const char *name, enum metric_unit unit,
                                                 uint32_t flags);

/* In a wrapper itself, not in a function that it calls: the call that the program made to it.
 * `callee` is the address of the function that is shown as the path's innermost frame. */
#define THIS_CALL(callee)                                                                          \
    ((struct call_site){callee, __builtin_return_address(0), __builtin_dwarf_cfa()})
/* The `callee` for a wrapper of the C library. REAL will not do, since that may be the EINTR
 * guard's wrapper, and our own frames are left out of paths. */
#define CALLEE(name) (wrapped_##name.in_libc ?: (const void *)REAL(name))

/* The calling thread's counter for a call. NULL while measuring is paused, in a thread that is not
 * measured, and if there is no room. A registered metric has the kind COUNTER_METRIC, its number as
 * the key, and its amount in amounts[0].
 *
 * A counter never moves, so it can be kept and changed later. Use counter_add where only its own
 * thread changes it, and atomic operations where others do too. */
ADAPTER_API struct arena_counter *profile_hpc_counter_of_call(const struct call_site *site,
                                                              enum counter_kind kind, uint32_t key);
/* The calling thread's counter at a context that is known. This one works while paused. */
ADAPTER_API struct arena_counter *profile_hpc_counter(enum counter_kind kind, uint32_t context,
                                                      uint32_t key);

/* Charges an amount of a registered metric to a call, and returns the call's context. */
static inline uint32_t adapter_count_call(struct call_site site, uint32_t metric, uint64_t amount)
{
    struct arena_counter *counter =
        metric ? profile_hpc_counter_of_call(&site, COUNTER_METRIC, metric) : NULL;
    if (counter)
        counter_add(&counter->amounts[0], amount);
    return counter ? counter->context : 0;
}

/* Charges it to a context that is known, such as the one that adapter_count_call returned. */
static inline void adapter_count(uint32_t context, uint32_t metric, uint64_t amount)
{
    struct arena_counter *counter =
        context && metric ? profile_hpc_counter(COUNTER_METRIC, context, metric) : NULL;
    if (counter)
        counter_add(&counter->amounts[0], amount);
}

/* The key for a kind of counter whose key is a name. It stands for `otherwise` once the arena is
 * filling up, and is 0 if there is no room at all. */
ADAPTER_API uint32_t profile_hpc_intern(const char *name, const char *otherwise);

/* --- Frames that have a name and no address --- */

/* A frame for a call path, shown as a function of that name. `file` may be "" and `line` 0. Once
 * the arena is filling up, it is the frame <tree full>. This searches a table, so keep what it
 * gives. */
ADAPTER_API uint64_t profile_hpc_named_frame(const char *name, const char *file, uint32_t line);
/* The context of `frame` when called from `parent`; `parent` itself if there is no room. */
ADAPTER_API uint32_t profile_hpc_context_add(uint32_t parent, uint64_t frame);

/* --- Editing the paths of samples and calls ---
 *
 * Register a struct path_hook (path_hook.h) in the constructor, and call path_hook_activate in each
 * thread whose paths it is to edit. */

/* The calling thread; NULL if it is not measured. */
ADAPTER_API struct thread *profile_hpc_thread(void);

/* For a hook's `edit`: inserts a frame that then has `callees` frames beneath it. So 0 makes it the
 * innermost, and path->depth the outermost. A full path stays as it is. */
static inline void adapter_insert_frame(struct call_path *path, unsigned callees, uint64_t frame)
{
    if (path->depth >= MAX_PATH_DEPTH || callees > path->depth)
        return;
    for (unsigned i = path->depth++; i > callees; i--)
        path->frames[i] = path->frames[i - 1];
    path->frames[callees] = frame;
}

/* --- The trace --- */

/* Adds a record to the calling thread's trace; does nothing without the setting `trace`, or if the
 * record's context is 0. Its times are by profile_hpc_now. */
ADAPTER_API void profile_hpc_timed_record(const struct timed_record *record);
/* For a thread that has just had a counter, in a run with `trace`. */
ADAPTER_API void profile_hpc_mpi_event(const struct mpi_event *event);

/* --- Devices ---
 *
 * A queue of work on a device is a stream of its own, as a thread is, and lasts as long as the
 * process. Any thread may use it, but only one at a time. In a child of fork the parent's queues
 * record nothing, and neither does a NULL queue. */

struct device_queue;
/* The name is cut to 16 bytes. NULL if there is no room. */
ADAPTER_API struct device_queue *profile_hpc_queue_open(const char *name);
/* As adapter_count and profile_hpc_timed_record, for the queue. */
ADAPTER_API void profile_hpc_queue_count(struct device_queue *queue, uint32_t context,
                                         uint32_t metric, uint64_t amount);
ADAPTER_API void profile_hpc_queue_timed_record(struct device_queue *queue,
                                                const struct timed_record *record);
