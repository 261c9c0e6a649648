/* Puts the samples of an OpenMP team beneath the call path that opened its region, and names the
 * time that its threads spend waiting.
 *
 * Opening a region only notes the opener's registers. Its stack above that point stands still until
 * the region ends, so whichever thread is sampled first works the path out from there. */
#pragma once

#include <stdatomic.h>

#include "collector/walk.h"

struct thread;

/* A thread's part in a region. */
struct team {
    struct region *region; /* the latest that it took part in, which may have ended */
    uint32_t serial;       /* the region's at that time */
    uint64_t frame;        /* where its stack joins the region; 0 for a worker that has left it */
    bool in_body;          /* else it is in the runtime, before or after its share of the work */
    bool in_barrier;
};

struct region {
    _Atomic uint32_t serial;  /* odd while the region lasts */
    _Atomic uint64_t located; /* the serial, and below it the context, once that is known */
    struct thread *opener;
    struct team outer;
    const void *runtime; /* some address in the OpenMP library */
    struct registers registers;
};

enum { DEEPEST_NESTING = 8 };

/* Starts to follow the regions of the libraries that are loaded now. */
#ifdef STATIC_COLLECTOR
#define openmp_start() ((void)0)
#else
void openmp_start(void);
#endif

/* The context for a walk from these registers, of a thread that has a team. Signals are blocked. */
uint32_t openmp_locate(struct thread *thread, struct registers *registers, uint64_t skip_below,
                       const void *callee);
