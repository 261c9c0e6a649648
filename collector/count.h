/* Counting, which the collector exports to the libraries of wrappers in calls/.
 *
 * A script may take the collector out of LD_PRELOAD and leave one of those in, so they ask
 * count_process first. Everything here keeps errno, and may be called from a signal handler. */
#pragma once

#include "collector/process.h"
#include "collector/stream.h"
#include "collector/wrap.h"

struct call_site {
    const void *callee, *return_address, *caller_sp;
};

/* In a wrapper: the call that the program made to it. */
#define THIS_CALL(callee)                                                                          \
    ((struct call_site){callee, __builtin_return_address(0), __builtin_dwarf_cfa()})

#ifdef WRAPPER_LIBRARY
#define COUNTING EXPORTED __attribute__((weak))
#else
#define COUNTING EXPORTED
#endif

/* The calling thread's tally for a call. NULL if the call is not to be counted, or there is no
 * room. A tally never moves. */
COUNTING struct arena_tally *profile_hpc_tally_of_call(const struct call_site *site,
                                                       enum tally_kind kind, uint32_t key);

/* The arena's clock. */
COUNTING uint64_t profile_hpc_count_now(void);

/* These two are for a thread that has just had a tally. */
COUNTING struct arena_tally *profile_hpc_tally(enum tally_kind kind, uint32_t context,
                                               uint32_t key);
COUNTING void profile_hpc_count_event(const struct mpi_event *event);

/* Copies a name into the arena, to be the key of tallies. 0 if there is no room. */
COUNTING uint32_t profile_hpc_count_name(const char *name);
COUNTING void profile_hpc_count_note(const char *text);
/* Stops or resumes both counting and sampling. */
COUNTING void profile_hpc_count_pause(bool paused);

COUNTING const struct process *profile_hpc_count_process(void);
/* For code that may run before the collector's constructor. Not for a signal handler. */
COUNTING void profile_hpc_count_start(void);

#ifdef WRAPPER_LIBRARY
/* NULL unless this process is being measured. */
static inline const struct process *count_process(void)
{
    static const struct process *known;
    if (!known && profile_hpc_count_process)
        known = profile_hpc_count_process();
    return known && known->is_sampled ? known : NULL;
}
#endif
