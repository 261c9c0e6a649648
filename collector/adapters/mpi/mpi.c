/* The wrappers of MPI. Each function is wrapped under its PMPI name too, since that is what the
 * Fortran bindings call once they have converted their arguments. */
#include "collector/adapters/mpi/mpi_call.h"

/* The stack pointer of the thread's outermost MPI call. A call from deeper in the stack is MPI's
 * own, and is not counted. A flag would stay set if an error handler left by an exception. */
static __thread const void *outermost_sp;
PAD_THREAD_LOCAL_STORAGE(sizeof outermost_sp);

static inline bool call_real(struct mpi_call *call)
{
    const long *a = call->argument;
    call->result = (int)as_any_function((void *)call->site.callee)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
    return call->result == 0;
}

static void count_call(struct mpi_call *call)
{
    call->counter = profile_hpc_counter_of_call(&call->site, COUNTER_MPI, 0);
    if (call->counter)
        counter_add(&call->counter->amounts[MPI_CALL_COUNT], 1);
}

static void count_time(const struct mpi_call *call)
{
    counter_add(&call->counter->amounts[MPI_TIME], call->end - call->start);
    if (mpi.is_traced)
        profile_hpc_mpi_event(&(struct mpi_event){.kind = EVENT_CALL,
                                                  .time = call->start,
                                                  .amount = call->end - call->start,
                                                  .subject = call->counter->context});
}

bool mpi_forward(struct mpi_call *call)
{
    count_call(call);
    if (!call->counter)
        return call_real(call);
    call->start = profile_hpc_now();
    bool succeeded = call_real(call);
    call->end = profile_hpc_now();
    count_time(call);
    return succeeded;
}

bool mpi_forward_send(struct mpi_call *call)
{
    call->start = profile_hpc_now();
    bool succeeded = call_real(call);
    call->end = profile_hpc_now();
    count_call(call);
    if (call->counter)
        count_time(call);
    return succeeded;
}

void mpi_count_sent(const struct mpi_call *call, uint64_t bytes)
{
    counter_add(&call->counter->amounts[MPI_SENT], bytes);
    struct arena_counter *size = profile_hpc_counter(COUNTER_SIZE, call->counter->context,
                                                     bytes ? 64 - __builtin_clzll(bytes) : 0);
    if (size) {
        counter_add(&size->amounts[MESSAGE_COUNT], 1);
        counter_add(&size->amounts[MESSAGE_BYTES], bytes);
    }
}

static void mpi_on_plain(struct mpi_call *call)
{
    mpi_forward(call);
}

static void mpi_on_init(struct mpi_call *call)
{
    call->start = adapter_start() ? profile_hpc_now() : 0;
    if (call_real(call) && !mpi.is_known)
        mpi_recognise(call->site.return_address);
    if (mpi.is_known)
        count_call(call);
    if (call->counter) {
        call->end = profile_hpc_now();
        count_time(call);
    }
}

static int intercept(struct mpi_call *call, mpi_handler *handler, struct wrapped *wrapped)
{
    if (!wrapped->function)
        wrapped->function = mpi_find(wrapped->name, call->site.return_address);
    call->site.callee = wrapped->function;
    if (!call->site.callee)
        return -1;
    if (call->site.caller_sp < outermost_sp || !(mpi.is_known || handler == mpi_on_init)) {
        call_real(call);
        return call->result;
    }
    outermost_sp = call->site.caller_sp;
    handler(call);
    outermost_sp = NULL;
    return call->result;
}

#define LIST_1(type) type a1
#define LIST_2(type) LIST_1(type), type a2
#define LIST_3(type) LIST_2(type), type a3
#define LIST_4(type) LIST_3(type), type a4
#define LIST_5(type) LIST_4(type), type a5
#define LIST_6(type) LIST_5(type), type a6
#define LIST_7(type) LIST_6(type), type a7
#define LIST_8(type) LIST_7(type), type a8
#define LIST_9(type) LIST_8(type), type a9
#define LIST_10(type) LIST_9(type), type a10
#define LIST_11(type) LIST_10(type), type a11
#define LIST_12(type) LIST_11(type), type a12
#define LIST_13(type) LIST_12(type), type a13
#define LIST_0 LIST_1 /* reads an unused register, harmlessly */

/* The members are set one by one: clearing the unused arguments would take longer than the rest. */
#define DEFINE(symbol, count, handler)                                                             \
    EXPORTED int symbol(LIST_##count(long));                                                       \
    int symbol(LIST_##count(long))                                                                 \
    {                                                                                              \
        static struct wrapped wrapped = {.name = #symbol};                                         \
        struct mpi_call call;                                                                      \
        const long given[] = {LIST_##count()};                                                     \
        memcpy(call.argument, given, sizeof given);                                                \
        call.site = THIS_CALL(NULL);                                                               \
        call.argument_count = count;                                                               \
        call.counter = NULL;                                                                       \
        return intercept(&call, handler, &wrapped);                                                \
    }
#define CALL(name, count, handler)                                                                 \
    DEFINE(MPI_##name, count, handler) DEFINE(PMPI_##name, count, handler)
#include "collector/adapters/mpi/mpi_calls.h"

/* Levels above 1 ask a profiler to flush, or mean what it likes. Returns the function to call. */
static void *control(struct wrapped *wrapped, int level, const void *caller)
{
    if (!wrapped->function)
        wrapped->function = mpi_find(wrapped->name, caller);
    if (mpi.is_known && (level == 0 || level == 1))
        profile_hpc_set_paused(level == 0);
    return wrapped->function;
}

/* MPI_Pcontrol takes any arguments, for whichever tool defines it. These lists name every register
 * that can hold one, and the tail call leaves those on the stack in place. POWER has no tail calls
 * between libraries, but there all variable arguments are words, of which this copies 23. */
#define EIGHT(type, name)                                                                          \
    type name##1, type name##2, type name##3, type name##4, type name##5, type name##6,            \
        type name##7, type name##8
#if defined(__x86_64__)
#define EVERY_ARGUMENT(word, real) LIST_6(word), EIGHT(real, x)
#elif defined(__aarch64__)
#define EVERY_ARGUMENT(word, real) LIST_8(word), EIGHT(real, x)
#else
#define EVERY_ARGUMENT(word, real) LIST_8(word), EIGHT(word, b), EIGHT(word, c)
#endif
#define CONTROLS(symbol)                                                                           \
    EXPORTED TAIL_CALLS long symbol(EVERY_ARGUMENT(long, double));                                 \
    long symbol(EVERY_ARGUMENT(long, double))                                                      \
    {                                                                                              \
        static struct wrapped wrapped = {.name = #symbol};                                         \
        void *real = control(&wrapped, (int)a1, __builtin_return_address(0));                      \
        return real ? ((any_function *)real)(EVERY_ARGUMENT(, )) : -1;                             \
    }
CONTROLS(MPI_Pcontrol)
CONTROLS(PMPI_Pcontrol)
