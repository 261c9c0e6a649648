/* The calls that open a parallel region or wait at a barrier, in GCC's interface and in that of
 * LLVM and Intel. */
#include <dlfcn.h>
#include <stdarg.h>

#include "collector/adapters/openmp/openmp.h"
#include "collector/base/linkage.h"
#include "collector/interpose/got_patch.h"
#include "collector/sampling/path_hook.h"
#include "collector/sampling/thread.h"

enum { MAX_DIRECT_ARGUMENTS = 16 };

/* What the team gets in place of the program's own function and data. */
struct work {
    uintptr_t reductions; /* GOMP_parallel_reductions reads the first word of the data */
    any_function *body;
    const long *arguments;
    int argument_count;
    struct openmp_team team;
};

/* A sample must see the old team or the new one, and nothing in between. */
static inline void set_team(struct thread *thread, struct openmp_team team)
{
    path_hook_activate(&openmp_hook, thread);
    openmp_of(thread)->team.region = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    struct openmp_region *region = team.region;
    team.region = NULL;
    openmp_of(thread)->team = team;
    atomic_signal_fence(memory_order_seq_cst);
    openmp_of(thread)->team.region = region;
}

/* Inlined, since the registers and the frame must be those of the wrapper itself. */
__attribute__((always_inline)) static inline void open_region(struct work *work, void *runtime)
{
    struct thread *thread = current_thread;
    work->team = (struct openmp_team){0};
    if (!thread || openmp_of(thread)->region_count == MAX_NESTING)
        return;
    struct openmp_region *region = &openmp_of(thread)->regions[openmp_of(thread)->region_count++];
    region->primary = thread;
    region->outer = openmp_of(thread)->team;
    region->runtime = runtime;
    arch_here(region->registers.value);
    uint32_t serial = (region->serial + 2) | 1;
    atomic_store_explicit(&region->serial, serial, memory_order_release);
    work->team = (struct openmp_team){region, serial, .frame = (uint64_t)__builtin_dwarf_cfa()};
    set_team(thread, work->team);
}

static void close_region(const struct work *work)
{
    struct openmp_region *region = work->team.region;
    if (region) {
        set_team(region->primary, region->outer);
        atomic_store_explicit(&region->serial, work->team.serial + 1, memory_order_release);
        openmp_of(region->primary)->region_count--;
    }
}

/* Returns the team to go back to. A worker stays with this region, to wait at its end. */
static struct openmp_team enter_body(const struct work *work, const void *frame)
{
    struct thread *thread = current_thread;
    struct openmp_team team = work->team;
    if (!thread || !team.region)
        return (struct openmp_team){0};
    struct openmp_team after =
        openmp_of(thread)->team.frame
            ? openmp_of(thread)->team
            : (struct openmp_team){team.region, team.serial, 0, false, false};
    team.frame = (uint64_t)frame;
    team.in_body = true;
    set_team(thread, team);
    return after;
}

static void leave_body(struct openmp_team after)
{
    if (after.region && current_thread)
        set_team(current_thread, after);
}

static void run_gnu_body(const struct work *work)
{
    struct openmp_team after = enter_body(work, __builtin_dwarf_cfa());
    work->body((long)work->arguments);
    leave_body(after);
}

// clang-format off
#define GNU_REGIONS(X) \
    X(GOMP_parallel) X(GOMP_parallel_reductions) X(GOMP_parallel_sections) \
    X(GOMP_parallel_loop_static) X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) \
    X(GOMP_parallel_loop_runtime) X(GOMP_parallel_loop_nonmonotonic_dynamic) \
    X(GOMP_parallel_loop_nonmonotonic_guided) X(GOMP_parallel_loop_nonmonotonic_runtime) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
#define BARRIERS(X) X(GOMP_barrier) X(GOMP_loop_end) X(GOMP_sections_end) X(__kmpc_barrier)
#define ALL_CALLS(X) GNU_REGIONS(X) BARRIERS(X) X(__kmpc_fork_call)
// clang-format on

#define DECLARE(name) static void *real_##name;
ALL_CALLS(DECLARE)
/* LLVM's own way to pass a body any number of arguments. */
static void *invoke_body;

#define OPENS_GNU_REGION(name)                                                                     \
    static long wrapper_##name(void *body, void *data, long c, long d, long e, long f, long g,     \
                               long h)                                                             \
    {                                                                                              \
        struct work work = {.body = as_any_function(body), .arguments = data};                     \
        if (real_##name == real_GOMP_parallel_reductions)                                          \
            work.reductions = *(uintptr_t *)data;                                                  \
        open_region(&work, real_##name);                                                           \
        long result = as_any_function(real_##name)((long)run_gnu_body, &work, c, d, e, f, g, h);   \
        close_region(&work);                                                                       \
        return result;                                                                             \
    }
GNU_REGIONS(OPENS_GNU_REGION)

#define EIGHT(at) (at)[0], (at)[1], (at)[2], (at)[3], (at)[4], (at)[5], (at)[6], (at)[7]

/* The body takes one argument for each variable that it shares, and ignores any more. */
static void run_llvm_body(const int *thread_id, const int *bound_id, const struct work *work)
{
    struct openmp_team after = enter_body(work, __builtin_dwarf_cfa());
    const long *all = work->arguments;
    void *exit_frame;
    if (work->argument_count <= MAX_DIRECT_ARGUMENTS)
        work->body((long)thread_id, bound_id, EIGHT(all), EIGHT(all + 8));
    else
        as_any_function(invoke_body)((long)work->body, *thread_id, *bound_id, work->argument_count,
                                     all, &exit_frame);
    leave_body(after);
}

static void wrapper___kmpc_fork_call(long location, int count, void *body, ...)
{
    long arguments[count + MAX_DIRECT_ARGUMENTS];
    va_list list;
    va_start(list, body);
    for (int i = 0; i < count; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    struct work work = {
        .body = as_any_function(body), .arguments = arguments, .argument_count = count};
    open_region(&work, real___kmpc_fork_call);
    as_any_function(real___kmpc_fork_call)(location, 1, run_llvm_body, &work);
    close_region(&work);
}

#define WAITS_AT_BARRIER(name)                                                                     \
    static long wrapper_##name ANY_PARAMETERS                                                      \
    {                                                                                              \
        struct thread *thread = current_thread;                                                    \
        if (!thread)                                                                               \
            return CALL_WITH_ANY(real_##name);                                                     \
        openmp_of(thread)->team.in_barrier = true;                                                 \
        long result = CALL_WITH_ANY(real_##name);                                                  \
        openmp_of(thread)->team.in_barrier = false;                                                \
        return result;                                                                             \
    }
BARRIERS(WAITS_AT_BARRIER)

void openmp_start(void)
{
#define REBINDING(name) {#name, real_##name = dlsym(RTLD_DEFAULT, #name), wrapper_##name},
    const struct got_patch patches[] = {ALL_CALLS(REBINDING)};
    invoke_body = dlsym(RTLD_DEFAULT, "__kmp_invoke_microtask");
    dlerror();
    if (!profile_hpc_path_hook_register(&openmp_hook))
        return;
    /* __kmpc_fork_call, the last of the list, can be wrapped only if __kmp_invoke_microtask
     * exists. */
    got_patch_users_of("omp", patches, sizeof patches / sizeof *patches - !invoke_body);
}
