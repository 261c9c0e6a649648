#include "collector/openmp.h"

#include <pthread.h>

#include "collector/libc.h"
#include "collector/process.h"
#include "collector/rules.h"
#include "collector/sample.h"

/* The root if the region has ended. Uses the sampled thread's path as scratch. */
static uint32_t region_context(struct thread *thread, const struct team *team)
{
    struct region *region = team->region;
    uint64_t located = region->located;
    if (region->serial != team->serial)
        return ROOT_CONTEXT;
    if (located >> 32 == team->serial)
        return (uint32_t)located;

    struct team outer = region->outer;
    struct registers registers = region->registers;
    /* Every read is probed, since the region may end, and the opener with it, at any moment. */
    struct stack stack = {.base = region->opener->stack.base,
                          .readable = UINT64_MAX,
                          .floor = UINT64_MAX,
                          .is_main = region->opener->stack.is_main,
                          .joint = outer.frame};
    if (region->serial != team->serial)
        return ROOT_CONTEXT;
    uint32_t parent = outer.frame ? region_context(thread, &outer) : ROOT_CONTEXT;
    thread->path.depth = 0;
    stack_walk(&stack, &registers, 0, &thread->path);
    if (region->serial != team->serial || thread->path.end == PATH_BUSY)
        return ROOT_CONTEXT;
    if (thread->path.end != PATH_JOINED)
        parent = sample_entry(thread->path.end, stack.is_main);
    uint32_t context = tree_add_path(&thread->trail, parent, &thread->path);
    region->located = (uint64_t)team->serial << 32 | context;
    return context;
}

/* An idle worker waits for whatever the thread that opens its regions is doing. */
static uint32_t cause_of_idleness(struct thread *thread, const struct thread *opener)
{
    struct team team = opener->team;
    uint32_t context = team.frame && team.region ? region_context(thread, &team) : ROOT_CONTEXT;
    const struct arena_stream *record = opener->stream.record;
    if (!context && record)
        context = record->resting_context;
    if (!context)
        context = opener->serial_context;
    return context ? context : sample_entry(PATH_WHOLE, opener->stack.is_main);
}

static uint64_t module_at(uint64_t address)
{
    struct rule rule;
    rule_find(&(struct memory){0}, address, true, &rule);
    return rule.frame >> ARENA_ADDRESS_BITS;
}

/* How many of the innermost frames are the runtime's, or the C library's beneath those. */
static unsigned frames_in_runtime(const struct path *path, uint64_t runtime)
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

static void replace_innermost(struct path *path, unsigned count, enum named_frame frame)
{
    path->frames[0] = arena_frame(NAMED_MODULE, frame);
    for (unsigned i = count; i < path->depth; i++)
        path->frames[i - count + 1] = path->frames[i];
    path->depth -= count - 1;
}

uint32_t openmp_locate(struct thread *thread, struct registers *registers, uint64_t skip_below,
                       const void *callee)
{
    struct team team = thread->team;
    struct path *path = &thread->path;
    uint32_t region = region_context(thread, &team);
    uint32_t parent = region ? region : cause_of_idleness(thread, team.region->opener);

    thread->stack.joint = team.frame;
    sample_walk(thread, registers, skip_below, callee);
    thread->stack.joint = 0;
    if (path->end != (team.frame ? PATH_JOINED : PATH_WHOLE))
        return sample_context_of_path(thread, 0);

    uint64_t runtime = module_at((uint64_t)team.region->runtime);
    unsigned waiting = frames_in_runtime(path, runtime);
    bool only_waits = waiting && waiting == path->depth && !team.in_body;
    if (!region && !only_waits)
        return sample_context_of_path(thread, 0);
    if (only_waits || (waiting && team.in_barrier))
        replace_innermost(path, waiting, region ? FRAME_OMP_BARRIER : FRAME_OMP_IDLE);
    /* What is left of the runtime's frames above a task says nothing. */
    while (path->depth && path->frames[path->depth - 1] >> ARENA_ADDRESS_BITS == runtime &&
           !team.in_body)
        path->depth--;
    return tree_add_path(&thread->trail, parent, path);
}
