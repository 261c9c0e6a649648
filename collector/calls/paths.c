#include "collector/calls/paths.h"

#include <errno.h>

#include "collector/rules.h"
#include "collector/sample.h"
#include "collector/signals.h"

/* What a path is known by before the stack is read. */
enum { OPENING_STEPS = 3, MOST_STEPS = sizeof((struct paths){0}.steps) / sizeof(struct path_step) };

void paths_forget(struct paths *paths)
{
    map_empty(&paths->branches);
    paths->generation = rule_generation;
    paths->steps[0] = (struct path_step){0};
    paths->step_count = 1;
}

static inline uint64_t branch_key(const struct paths *paths, const struct path_step *step,
                                  uint64_t value)
{
    return (uint64_t)(step - paths->steps + 1) << ARENA_ADDRESS_BITS | (value & ARENA_ADDRESS_MASK);
}

static inline struct path_step *follow(struct paths *paths, struct path_step *step, uint64_t value)
{
    if (!step)
        return NULL;
    if (__builtin_expect(step->usual_value == value, 1))
        return step->usual_next;
    const struct map_entry *branch = map_find(&paths->branches, branch_key(paths, step, value));
    if (!branch)
        return NULL;
    step->usual_value = value;
    return step->usual_next = branch->value[0].pointer;
}

/* Like follow, but makes the next step if there is none that goes on to `slot`. */
static struct path_step *extend(struct paths *paths, struct path_step *step, uint64_t value,
                                const uint64_t *slot)
{
    struct path_step *next = follow(paths, step, value);
    if (!step || (next && next->slot == slot))
        return next;
    struct map_entry *branch = map_add(&paths->branches, branch_key(paths, step, value));
    if (!branch)
        return NULL;
    next = &paths->steps[paths->step_count++];
    *next = (struct path_step){.slot = slot};
    step->usual_value = value;
    return step->usual_next = branch->value[0].pointer = next;
}

static inline uint64_t region_of(const struct thread *thread)
{
    const struct team *team = &thread->team;
    return team->frame ? (uint64_t)team->region ^ (uint64_t)team->serial << 32 : 0;
}

/* The slots will be read without a check, so they must lie in frames that this call is inside. */
static bool can_remember(const struct thread *thread, uint64_t sp)
{
    const struct path *path = &thread->path;
    if (path->end == PATH_BUSY || (path->end > PATH_JOINED && sp < thread->stack.readable))
        return false;
    for (unsigned i = 0; i < path->step_count; i++)
        if (path->return_slots[i] < sp || path->return_slots[i] >= thread->stack.base)
            return false;
    return true;
}

static struct path_step *remember(struct paths *paths, const struct path *path,
                                  const struct call_site *site)
{
    if (paths->step_count + OPENING_STEPS + path->step_count > MOST_STEPS)
        paths_forget(paths);
    struct path_step *step = extend(paths, paths->steps, (uint64_t)site->return_address, NULL);
    step = extend(paths, step, (uint64_t)site->callee, NULL);
    uint64_t value = (uint64_t)site->caller_sp;
    for (unsigned i = 0; i < path->step_count; i++) {
        const uint64_t *slot = (const uint64_t *)path->return_slots[i];
        step = extend(paths, step, value, slot);
        value = *slot;
    }
    return extend(paths, step, value, NULL);
}

__attribute__((noinline)) static struct path_step *
unwind(struct paths *paths, struct thread *thread, const struct call_site *site)
{
    int saved_errno = errno;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    uint64_t sp = (uint64_t)site->caller_sp;
    uint32_t context = sample_context_of_call(thread, site->callee, sp);
    struct path_step *end = can_remember(thread, sp) ? remember(paths, &thread->path, site) : NULL;
    end = end ? end : &paths->uncached;
    *end = (struct path_step){.context = context, .region = region_of(thread)};
    signals_mask(SIG_SETMASK, mask);
    errno = saved_errno;
    return end;
}

struct path_step *paths_find(struct paths *paths, struct thread *thread,
                             const struct call_site *site)
{
    if (paths->generation != atomic_load_explicit(&rule_generation, memory_order_relaxed))
        paths_forget(paths);
    struct path_step *step = follow(paths, paths->steps, (uint64_t)site->return_address);
    step = follow(paths, step, (uint64_t)site->callee);
    step = follow(paths, step, (uint64_t)site->caller_sp);
    while (step && step->slot)
        step = follow(paths, step, *step->slot);
    return step && step->region == region_of(thread) ? step : unwind(paths, thread, site);
}
