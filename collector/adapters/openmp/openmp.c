#include "collector/adapters/openmp/openmp.h"

#include <pthread.h>

#include "collector/base/arch.h"
#include "collector/base/libc.h"
#include "collector/base/safe_read.h"
#include "collector/core/call_path.h"
#include "collector/core/cct.h"
#include "collector/sampling/path_hook.h"
#include "collector/sampling/sample.h"
#include "collector/sampling/thread.h"
#include "collector/unwind/rule_cache.h"
#include "collector/unwind/walk.h"

/* The context of the call that opened the team's region, or the root if the region has ended.
 * Uses thread->path as scratch space. */
static uint32_t region_context(struct thread *thread, const struct openmp_team *team)
{
    struct openmp_region *region = team->region;
    uint64_t located = region->located;
    if (region->serial != team->serial)
        return ROOT_CONTEXT;
    if (located >> 32 == team->serial)
        return (uint32_t)located;

    struct openmp_team outer = region->outer;
    struct registers registers = region->registers;
    /* This is another thread's stack, which may be gone at any moment. These bounds make
     * stack_walk probe every read. */
    struct thread_stack stack = {.base = region->primary->stack.base,
                                 .readable = UINT64_MAX,
                                 .floor = UINT64_MAX,
                                 .is_main = region->primary->stack.is_main,
                                 .splice_sp = outer.frame};
    if (region->serial != team->serial)
        return ROOT_CONTEXT;
    uint32_t parent = outer.frame ? region_context(thread, &outer) : ROOT_CONTEXT;
    thread->path.depth = 0;
    stack_walk(&stack, &registers, 0, &thread->path);
    if (region->serial != team->serial || thread->path.end == PATH_BUSY)
        return ROOT_CONTEXT;
    if (thread->path.end != PATH_SPLICED)
        parent = sample_entry(thread->path.end, stack.is_main);
    uint32_t context = cct_add_path(&thread->cct_cache, parent, &thread->path);
    region->located = (uint64_t)team->serial << 32 | context;
    return context;
}

/* An idle worker waits for whatever the thread that opens its regions is doing. */
static uint32_t cause_of_idleness(struct thread *thread, const struct thread *primary)
{
    struct openmp_team team = openmp_of(primary)->team;
    uint32_t context = team.frame && team.region ? region_context(thread, &team) : ROOT_CONTEXT;
    const struct arena_stream *record = primary->stream.record;
    if (!context && record)
        context = record->blocked_context;
    if (!context)
        context = openmp_of(primary)->serial_context;
    return context ? context : sample_entry(PATH_WHOLE, primary->stack.is_main);
}

static uint64_t module_at(uint64_t address)
{
    struct unwind_rule rule;
    rule_find(&(struct safe_reader){0}, address, true, &rule);
    return rule.frame >> ARENA_ADDRESS_BITS;
}

/* How many of the innermost frames are the runtime's, or the C library's beneath those. */
static unsigned frames_in_runtime(const struct call_path *path, uint64_t runtime)
{
    uint64_t libc = module_at(libc_address()), threads = module_at((uint64_t)pthread_key_create);
    unsigned count = 0;
    for (unsigned i = 0; i < path->depth; i++) {
        uint64_t module = path->frames[i] >> ARENA_ADDRESS_BITS;
        if (module == runtime)
            count = i + 1;
        else if (module != libc && module != threads)
            break;
    }
    return count;
}

static void replace_innermost(struct call_path *path, unsigned count, enum named_frame frame)
{
    path->frames[0] = arena_frame(NAMED_MODULE, frame);
    for (unsigned i = count; i < path->depth; i++)
        path->frames[i - count + 1] = path->frames[i];
    path->depth -= count - 1;
}

static void prepare(struct thread *thread, struct path_edit *edit)
{
    struct openmp_thread *state = openmp_of(thread);
    if (!state->team.region)
        return;
    state->region_context = region_context(thread, &state->team);
    state->parent = state->region_context ?: cause_of_idleness(thread, state->team.region->primary);
    edit->splice_sp = state->team.frame;
}

static void edit_path(struct thread *thread, struct path_edit *edit)
{
    const struct openmp_thread *state = openmp_of(thread);
    struct openmp_team team = state->team;
    struct call_path *path = &thread->path;
    if (!team.region || path->end != (team.frame ? PATH_SPLICED : PATH_WHOLE))
        return;

    uint64_t runtime = module_at((uint64_t)team.region->runtime);
    unsigned waiting = frames_in_runtime(path, runtime);
    bool only_waits = waiting && waiting == path->depth && !team.in_body;
    if (!state->region_context && !only_waits)
        return;
    if (only_waits || (waiting && team.in_barrier))
        replace_innermost(path, waiting,
                          state->region_context ? FRAME_OMP_BARRIER : FRAME_OMP_IDLE);
    /* The runtime's frames between a task and its region would only clutter the path. */
    while (path->depth && path->frames[path->depth - 1] >> ARENA_ADDRESS_BITS == runtime &&
           !team.in_body)
        path->depth--;
    edit->parent = state->parent;
}

static void note_serial_context(struct thread *thread, const struct path_edit *edit,
                                uint32_t context)
{
    if (edit->is_sample && !openmp_of(thread)->team.frame)
        openmp_of(thread)->serial_context = context;
}

static uint64_t region_key(const struct thread *thread)
{
    const struct openmp_team *team = &openmp_of(thread)->team;
    return team->frame ? (uint64_t)team->region ^ (uint64_t)team->serial << 32 : 0;
}

/* The regions keep their serials, since other threads may still refer to them. */
static void reset(struct thread *thread)
{
    struct openmp_thread *state = openmp_of(thread);
    state->team = (struct openmp_team){0};
    state->region_count = state->serial_context = 0;
}

struct path_hook openmp_hook = {.prepare = prepare,
                                .edit = edit_path,
                                .located = note_serial_context,
                                .key = region_key,
                                .reset = reset,
                                .state_size = sizeof(struct openmp_thread)};
