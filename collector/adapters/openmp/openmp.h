/* Puts the samples of an OpenMP team beneath the call path that opened its region, and names the
 * time that its threads spend waiting.
 *
 * Opening a region only saves the primary thread's registers. That thread's outer frames cannot
 * change until the region ends, so whichever thread is sampled first unwinds them for all. */
#pragma once

#include <stdatomic.h>

#include "collector/base/arch.h"
#include "collector/sampling/path_hook.h"
#include "collector/sampling/thread.h"

/* A thread's part in a region. */
struct openmp_team {
    struct openmp_region *region; /* the latest that it took part in, which may have ended */
    uint32_t serial;              /* region->serial at that time */
    uint64_t frame; /* where its stack joins the region; 0 for a worker that has left it */
    bool in_body;   /* else it is in the runtime, before or after its share of the work */
    bool in_barrier;
};

struct openmp_region {
    _Atomic uint32_t serial;  /* odd while the region lasts */
    _Atomic uint64_t located; /* `serial` << 32 | the region's context, once that is known */
    struct thread *primary;
    struct openmp_team outer;
    const void *runtime; /* some address in the OpenMP library */
    struct registers registers;
};

enum { MAX_NESTING = 8 };

struct openmp_thread {
    struct openmp_team team;
    uint32_t serial_context; /* of its latest sample outside any parallel region */
    unsigned region_count;   /* how many it has open */
    struct openmp_region regions[MAX_NESTING];

    /* From the hook's `prepare` to its `edit`. */
    uint32_t region_context, parent;
};

extern struct path_hook openmp_hook;

static inline struct openmp_thread *openmp_of(const struct thread *thread)
{
    return path_hook_state(&openmp_hook, thread);
}
