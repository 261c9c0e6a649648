/* The collector's private memory, which must not use up the limits that the program runs under.
 * All of this is safe in a signal handler, and keeps errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed pages, which cost memory only once they are touched, and which mlockall leaves alone.
 * NULL if there is no memory, or our share of a limit is used up. The libraries of wrappers call
 * these two only in a process that the collector measures. */
#pragma weak profile_hpc_pages_map
#pragma weak profile_hpc_pages_unmap
__attribute__((visibility("default"))) void *profile_hpc_pages_map(size_t size);
__attribute__((visibility("default"))) void profile_hpc_pages_unmap(void *pages, size_t size);

/* Whether the process has a limit on its address space or its data, so that tables should be small.
 */
bool pages_are_limited(void);

/* Counts another mapping of ours against our share of that limit. False if it does not fit. */
bool pages_reserve(size_t size);

/* Called whenever a request does not fit in our share. */
extern void (*pages_on_refusal)(void);

/* Tells that mlockall(MCL_FUTURE) is, or is no longer, in force. */
void pages_expect_locking(bool is_expected);

struct address_range {
    uint64_t start, end;
};

/* The lowest of our mappings that overlaps `within`; or an empty range at its end. */
struct address_range pages_first_in(struct address_range within);
