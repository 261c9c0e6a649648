#include "collector/sampling/callpath_cache.h"

#include <errno.h>

#include "collector/base/hash_map.h"
#include "collector/base/raw_signals.h"
#include "collector/core/call_path.h"
#include "collector/sampling/path_hook.h"
#include "collector/sampling/sample.h"
#include "collector/sampling/thread.h"
#include "collector/unwind/rule_cache.h"

/* Before any word of the stack, a lookup branches on three values of the call_site. */
enum {
    OPENING_STEPS = 3,
    MAX_STEPS = sizeof((struct callpath_cache){0}.steps) / sizeof(struct callpath_step)
};

void callpath_cache_forget(struct callpath_cache *paths)
{
    hash_map_clear(&paths->branches);
    paths->generation = rule_generation;
    paths->steps[0] = (struct callpath_step){0};
    paths->step_count = 1;
}

static inline uint64_t branch_key(const struct callpath_cache *paths,
                                  const struct callpath_step *step, uint64_t value)
{
    return (uint64_t)(step - paths->steps + 1) << ARENA_ADDRESS_BITS | (value & ARENA_ADDRESS_MASK);
}

static inline struct callpath_step *follow(struct callpath_cache *paths, struct callpath_step *step,
                                           uint64_t value)
{
    if (!step)
        return NULL;
    if (__builtin_expect(step->usual_value == value, 1))
        return step->usual_next;
    const struct hash_map_entry *branch =
        hash_map_find(&paths->branches, branch_key(paths, step, value));
    if (!branch)
        return NULL;
    step->usual_value = value;
    return step->usual_next = branch->value[0].pointer;
}

/* Like follow, but makes the next step if there is none that goes on to `slot`. */
static struct callpath_step *extend(struct callpath_cache *paths, struct callpath_step *step,
                                    uint64_t value, const uint64_t *slot)
{
    struct callpath_step *next = follow(paths, step, value);
    if (!step || (next && next->slot == slot))
        return next;
    struct hash_map_entry *branch = hash_map_add(&paths->branches, branch_key(paths, step, value));
    if (!branch)
        return NULL;
    next = &paths->steps[paths->step_count++];
    *next = (struct callpath_step){.slot = slot};
    step->usual_value = value;
    return step->usual_next = branch->value[0].pointer = next;
}

static inline uint64_t key_of_hooks(const struct thread *thread)
{
    return thread->active_hooks ? path_hooks_key(thread) : 0;
}

/* The slots will be read without a check, so they must lie in frames that this call is inside. */
static bool can_remember(const struct thread *thread, uint64_t sp)
{
    const struct call_path *path = &thread->path;
    if (path->end == PATH_BUSY || (path->end > PATH_SPLICED && sp < thread->stack.readable))
        return false;
    for (unsigned i = 0; i < path->step_count; i++)
        if (path->return_slots[i] < sp || path->return_slots[i] >= thread->stack.base)
            return false;
    return true;
}

static struct callpath_step *remember(struct callpath_cache *paths, const struct call_path *path,
                                      const struct call_site *site)
{
    if (paths->step_count + OPENING_STEPS + path->step_count > MAX_STEPS)
        callpath_cache_forget(paths);
    struct callpath_step *step = extend(paths, paths->steps, (uint64_t)site->return_address, NULL);
    step = extend(paths, step, (uint64_t)site->callee, NULL);
    uint64_t value = (uint64_t)site->caller_sp;
    for (unsigned i = 0; i < path->step_count; i++) {
        const uint64_t *slot = (const uint64_t *)path->return_slots[i];
        step = extend(paths, step, value, slot);
        value = *slot;
    }
    return extend(paths, step, value, NULL);
}

__attribute__((noinline)) static struct callpath_step *
unwind(struct callpath_cache *paths, struct thread *thread, const struct call_site *site)
{
    int saved_errno = errno;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    uint64_t sp = (uint64_t)site->caller_sp;
    uint32_t context = sample_context_of_call(thread, site->callee, sp);
    struct callpath_step *end =
        can_remember(thread, sp) ? remember(paths, &thread->path, site) : NULL;
    end = end ? end : &paths->uncached;
    *end = (struct callpath_step){.context = context, .hook_key = key_of_hooks(thread)};
    signals_mask(SIG_SETMASK, mask);
    errno = saved_errno;
    return end;
}

struct callpath_step *callpath_cache_find(struct callpath_cache *paths, struct thread *thread,
                                          const struct call_site *site)
{
    if (paths->generation != atomic_load_explicit(&rule_generation, memory_order_relaxed))
        callpath_cache_forget(paths);
    struct callpath_step *step = follow(paths, paths->steps, (uint64_t)site->return_address);
    step = follow(paths, step, (uint64_t)site->callee);
    step = follow(paths, step, (uint64_t)site->caller_sp);
    while (step && step->slot)
        step = follow(paths, step, *step->slot);
    return step && step->hook_key == key_of_hooks(thread) ? step : unwind(paths, thread, site);
}
