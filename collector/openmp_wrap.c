/* The calls that open a parallel region or wait at a barrier, in GCC's interface and in that of
 * LLVM and Intel. */
#include <stdarg.h>

#include "collector/openmp_runtime.h"
#include "collector/thread.h"

enum { FEW_ARGUMENTS = 8, MANY_ARGUMENTS = 32 };

/* What the team gets in place of the program's own function and data. */
struct work {
    uintptr_t reductions; /* GOMP_parallel_reductions reads the first word of the data */
    any_function *body;
    const long *arguments;
    int argument_count;
    any_function *invoke; /* the runtime's own way to pass very many */
    struct team team;
};

/* A sample must see the old team or the new one, and nothing in between. */
static inline void set_team(struct thread *thread, struct team team)
{
    thread->team.region = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    struct region *region = team.region;
    team.region = NULL;
    thread->team = team;
    atomic_signal_fence(memory_order_seq_cst);
    thread->team.region = region;
}

/* Inlined, since the registers and the frame must be those of the wrapper itself. */
__attribute__((always_inline)) static inline void open_region(struct work *work, void *runtime)
{
    struct thread *thread = current_thread;
    work->team = (struct team){0};
    if (!thread || thread->region_count == DEEPEST_NESTING)
        return;
    struct region *region = &thread->regions[thread->region_count++];
    region->opener = thread;
    region->outer = thread->team;
    region->runtime = runtime;
    arch_here(region->registers.value);
    uint32_t serial = (region->serial + 2) | 1;
    atomic_store_explicit(&region->serial, serial, memory_order_release);
    work->team = (struct team){region, serial, .frame = (uint64_t)__builtin_dwarf_cfa()};
    set_team(thread, work->team);
}

static void close_region(const struct work *work)
{
    struct region *region = work->team.region;
    if (region) {
        set_team(region->opener, region->outer);
        atomic_store_explicit(&region->serial, work->team.serial + 1, memory_order_release);
        region->opener->region_count--;
    }
}

/* Returns the team to go back to. A worker stays with this region, to wait at its end. */
static struct team enter_body(const struct work *work, const void *frame)
{
    struct thread *thread = current_thread;
    struct team team = work->team;
    if (!thread || !team.region)
        return (struct team){0};
    struct team after = thread->team.frame
                            ? thread->team
                            : (struct team){team.region, team.serial, 0, false, false};
    team.frame = (uint64_t)frame;
    team.in_body = true;
    set_team(thread, team);
    return after;
}

static void leave_body(struct team after)
{
    if (after.region && current_thread)
        set_team(current_thread, after);
}

#define CALLS_A_BODY __attribute__((section("calls_a_body")))

CALLS_A_BODY static void run_gnu_body(const struct work *work)
{
    struct team after = enter_body(work, __builtin_dwarf_cfa());
    work->body((long)work->arguments);
    leave_body(after);
}

#define OPENS_GNU_REGION(name, has_reductions)                                                     \
    WRAPPER(long, name, (void *body, void *data, long c, long d, long e, long f, long g, long h))  \
    {                                                                                              \
        void *runtime = openmp_function(&wrapped_##name, body);                                    \
        struct work work;                                                                          \
        work.reductions = (has_reductions) ? *(uintptr_t *)data : 0;                               \
        work.body = as_any_function(body);                                                         \
        work.arguments = data;                                                                     \
        open_region(&work, runtime);                                                               \
        bool is_open = work.team.region;                                                           \
        long result = as_any_function(runtime)(is_open ? (long)run_gnu_body : (long)body,          \
                                               is_open ? &work : data, c, d, e, f, g, h);          \
        close_region(&work);                                                                       \
        return result;                                                                             \
    }
OPENS_GNU_REGION(GOMP_parallel, false)
OPENS_GNU_REGION(GOMP_parallel_reductions, true)
OPENS_GNU_REGION(GOMP_parallel_sections, false)
OPENS_GNU_REGION(GOMP_parallel_loop_static, false)
OPENS_GNU_REGION(GOMP_parallel_loop_dynamic, false)
OPENS_GNU_REGION(GOMP_parallel_loop_guided, false)
OPENS_GNU_REGION(GOMP_parallel_loop_runtime, false)
OPENS_GNU_REGION(GOMP_parallel_loop_nonmonotonic_dynamic, false)
OPENS_GNU_REGION(GOMP_parallel_loop_nonmonotonic_guided, false)
OPENS_GNU_REGION(GOMP_parallel_loop_nonmonotonic_runtime, false)
OPENS_GNU_REGION(GOMP_parallel_loop_maybe_nonmonotonic_runtime, false)

#define EIGHT(at) (at)[0], (at)[1], (at)[2], (at)[3], (at)[4], (at)[5], (at)[6], (at)[7]

/* The body takes one argument for each variable that it shares, and ignores any more. */
CALLS_A_BODY static void run_llvm_body(const int *thread_id, const int *bound_id,
                                       const struct work *work)
{
    struct team after = enter_body(work, __builtin_dwarf_cfa());
    const long *all = work->arguments;
    void *exit_frame;
    if (work->argument_count <= FEW_ARGUMENTS)
        work->body((long)thread_id, bound_id, EIGHT(all));
    else if (work->argument_count <= MANY_ARGUMENTS)
        work->body((long)thread_id, bound_id, EIGHT(all), EIGHT(all + 8), EIGHT(all + 16),
                   EIGHT(all + 24));
    else
        work->invoke((long)work->body, *thread_id, *bound_id, work->argument_count, all,
                     &exit_frame);
    leave_body(after);
}

WRAPPER(void, __kmpc_fork_call, (long location, int count, void *body, ...))
{
    static struct wrapped invoke = {"__kmp_invoke_microtask", NULL};
    void *runtime = openmp_function(&wrapped___kmpc_fork_call, body);
    long arguments[count + MANY_ARGUMENTS];
    va_list list;
    va_start(list, body);
    for (int i = 0; i < count; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    struct work work = {
        .body = as_any_function(body), .arguments = arguments, .argument_count = count};
    if (count > MANY_ARGUMENTS)
        work.invoke = as_any_function(openmp_function(&invoke, runtime));
    open_region(&work, runtime);
    as_any_function(runtime)(location, 1, run_llvm_body, &work);
    close_region(&work);
}

/* A body may end in a tail call to the barrier, which then seems to come from the collector. */
static const void *caller_of_barrier(const char *return_address)
{
    extern HIDDEN const char start[] __asm__("__start_calls_a_body");
    extern HIDDEN const char end[] __asm__("__stop_calls_a_body");
    struct thread *thread = current_thread;
    bool is_ours = return_address > start && return_address < end;
    return is_ours && thread && thread->team.region ? thread->team.region->runtime : return_address;
}

#define WAITS_AT_BARRIER(name)                                                                     \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        void *real =                                                                               \
            openmp_function(&wrapped_##name, caller_of_barrier(__builtin_return_address(0)));      \
        struct thread *thread = current_thread;                                                    \
        if (!thread)                                                                               \
            return CALL_WITH_ANY(real);                                                            \
        thread->team.in_barrier = true;                                                            \
        long result = CALL_WITH_ANY(real);                                                         \
        thread->team.in_barrier = false;                                                           \
        return result;                                                                             \
    }
WAITS_AT_BARRIER(GOMP_barrier)
WAITS_AT_BARRIER(GOMP_loop_end)
WAITS_AT_BARRIER(GOMP_sections_end)
WAITS_AT_BARRIER(__kmpc_barrier)
