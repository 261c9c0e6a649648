#include "collector/sampling/path_hook.h"

#include <sys/param.h>

#include "collector/sampling/thread.h"
#include "common/util/hash.h"

enum { MAX_HOOKS = 8, STATE_ALIGNMENT = 64 };

static struct path_hook *hooks[MAX_HOOKS];
static unsigned hook_count;
static size_t states_size;

bool profile_hpc_path_hook_register(struct path_hook *hook)
{
    size_t size = roundup(hook->state_size, STATE_ALIGNMENT);
    if (hook_count == MAX_HOOKS || size > sizeof current_thread->hook_states - states_size)
        return false;
    hook->bit = 1U << hook_count;
    hook->state_offset = states_size;
    states_size += size;
    hooks[hook_count++] = hook;
    return true;
}

void path_hooks_prepare(struct thread *thread, struct path_edit *edit)
{
    for (unsigned i = 0; i < hook_count; i++)
        if (thread->active_hooks >> i & 1 && hooks[i]->prepare)
            hooks[i]->prepare(thread, edit);
}

void path_hooks_edit(struct thread *thread, struct path_edit *edit)
{
    for (unsigned i = 0; i < hook_count; i++)
        if (thread->active_hooks >> i & 1 && hooks[i]->edit)
            hooks[i]->edit(thread, edit);
}

void path_hooks_located(struct thread *thread, const struct path_edit *edit, uint32_t context)
{
    for (unsigned i = 0; i < hook_count; i++)
        if (thread->active_hooks >> i & 1 && hooks[i]->located)
            hooks[i]->located(thread, edit, context);
}

uint64_t path_hooks_key(const struct thread *thread)
{
    uint64_t key = 0;
    for (unsigned i = 0; i < hook_count; i++)
        if (thread->active_hooks >> i & 1 && hooks[i]->key)
            key = key * HASH_MULTIPLIER + hooks[i]->key(thread);
    return key;
}

void path_hooks_reset(struct thread *thread)
{
    for (unsigned i = 0; i < hook_count; i++)
        if (thread->active_hooks >> i & 1 && hooks[i]->reset)
            hooks[i]->reset(thread);
    thread->active_hooks = 0;
}
