/* Counting, which the collector exports to the libraries of wrappers in calls/. Everything
 * here keeps errno, and may be called from a signal handler. */
#pragma once

#include "collector/base/linkage.h"
#include "collector/core/process.h"
#include "collector/sampling/callpath_cache.h"

/* In a wrapper: the call that the program made to it. */
#define THIS_CALL(callee)                                                                          \
    ((struct call_site){callee, __builtin_return_address(0), __builtin_dwarf_cfa()})

/* The calling thread's counter for a call. NULL if the call is not to be counted, or there is no
 * room. A counter never moves. */
EXPORTED struct arena_counter *profile_hpc_counter_of_call(const struct call_site *site,
                                                           enum counter_kind kind, uint32_t key);

/* The arena's clock. */
EXPORTED uint64_t profile_hpc_count_now(void);

/* These two are for a thread that has just had a counter. */
EXPORTED struct arena_counter *profile_hpc_counter(enum counter_kind kind, uint32_t context,
                                                   uint32_t key);
EXPORTED void profile_hpc_count_event(const struct mpi_event *event);

/* A name in the arena, to be the key of counters; or `otherwise`, once the arena is filling up. 0
 * if there is no room. */
EXPORTED uint32_t profile_hpc_count_name(const char *name, const char *otherwise);
EXPORTED void profile_hpc_count_note(const char *text);
/* Stops or resumes both counting and sampling. */
EXPORTED void profile_hpc_count_pause(bool paused);

EXPORTED const struct process *profile_hpc_count_process(void);
/* For code that may run before the collector's constructor. Not for a signal handler. */
EXPORTED void profile_hpc_count_start(void);
