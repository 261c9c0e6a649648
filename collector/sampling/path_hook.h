/* Lets an adapter change a call path after it has been unwound: to put it beneath another context,
 * as OpenMP's does, or to add, remove and replace frames.
 *
 * A hook is called only for the threads for which the adapter has activated it. It runs in the
 * sample's signal handler, or in a counted call, on the work stack and with all signals blocked. */
#pragma once

#include "collector/base/linkage.h"
#include "collector/sampling/thread.h"

struct path_edit {
    bool is_sample;     /* and not a counted or a guarded call */
    uint32_t parent;    /* the context to put the path beneath; the root for its usual entry */
    uint64_t splice_sp; /* if not 0, unwinding ends at the frame with this stack pointer */
};

/* Any of the functions may be NULL. */
struct path_hook {
    /* Before unwinding. May use thread->path as scratch space. */
    void (*prepare)(struct thread *thread, struct path_edit *edit);
    /* After unwinding, to change thread->path. */
    void (*edit)(struct thread *thread, struct path_edit *edit);
    /* Is told the context that came of it. */
    void (*located)(struct thread *thread, const struct path_edit *edit, uint32_t context);
    /* Counted calls remember their paths by the return addresses on the stack. This must differ
     * wherever the same addresses would be edited into another path. Signals are not blocked. */
    uint64_t (*key)(const struct thread *thread);
    /* As a new thread takes over the state of one that has ended. The first finds zeros. */
    void (*reset)(struct thread *thread);
    size_t state_size; /* of what the adapter keeps for each thread */

    /* Set on registration. */
    unsigned bit;
    size_t state_offset;
};

/* While the process has one thread. False if there is no room for the state. */
EXPORTED __attribute__((weak)) bool profile_hpc_path_hook_register(struct path_hook *hook);

static inline void *path_hook_state(const struct path_hook *hook, const struct thread *thread)
{
    return (void *)(thread->hook_states + hook->state_offset);
}

/* For the calling thread, until it ends. */
static inline void path_hook_activate(const struct path_hook *hook, struct thread *thread)
{
    thread->active_hooks |= hook->bit;
}

/* The collector's side: each calls the thread's active hooks, in the order of their registration.
 */
void path_hooks_prepare(struct thread *thread, struct path_edit *edit);
void path_hooks_edit(struct thread *thread, struct path_edit *edit);
void path_hooks_located(struct thread *thread, const struct path_edit *edit, uint32_t context);
uint64_t path_hooks_key(const struct thread *thread);
void path_hooks_reset(struct thread *thread);
