#include "collector/thread.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>

#include "collector/gate.h"
#include "collector/libc.h"
#include "collector/pages.h"
#include "collector/process.h"
#include "collector/process_record.h"
#include "collector/rules.h"
#include "collector/sample.h"
#include "collector/signals.h"
#include "collector/wrap.h"

__thread struct thread *current_thread;
struct thread *_Atomic all_threads;
atomic_uint thread_count;

enum { MOST_GUARDS = 4096, MOST_SHORT_STREAMS = 1000 };

static pthread_key_t exit_key;
static _Atomic uint32_t last_number;

/* Guards the four below. */
static struct lock threads_lock;
static struct thread *unused_threads;
static struct stream short_threads;
static uint32_t short_streams; /* of short threads that were not folded, since they had counts */
static struct arena_stream *_Atomic short_tally_keeper;

/* A handler that asks for an alternate stack, in a thread that has none of its own, runs on ours.
 * Without us it would have had the whole ordinary stack, so ours is large where that is free. */
static struct thread *thread_allocate(void)
{
    size_t stack_size = pages_are_limited() ? 64 << 10 : 2 << 20;
    char *guard = profile_hpc_pages_map(process.page_size + stack_size + sizeof(struct thread));
    if (!guard)
        return NULL;
    /* Guards use up mappings, which a program with very many threads needs for its own. */
    if (last_number < MOST_GUARDS)
        syscall(SYS_mprotect, guard, process.page_size, PROT_NONE);
    struct thread *thread = (struct thread *)(guard + process.page_size + stack_size);
    thread->signal_stack.ours =
        (stack_t){.ss_sp = guard + process.page_size, .ss_size = stack_size};
    return thread;
}

static struct thread *thread_claim(void)
{
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    lock_take(&threads_lock);
    struct thread *thread = unused_threads;
    if (thread) {
        unused_threads = thread->next_unused;
    } else if ((thread = thread_allocate())) {
        thread->next = all_threads;
        all_threads = thread;
    }
    thread_count += thread != NULL;
    lock_release(&threads_lock);
    signals_mask(SIG_SETMASK, mask);
    return thread;
}

static void thread_release(struct thread *thread)
{
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    lock_take(&threads_lock);
    thread->id = 0;
    thread_count--;
    thread->next_unused = unused_threads;
    unused_threads = thread;
    lock_release(&threads_lock);
    signals_mask(SIG_SETMASK, mask);
}

bool thread_begin_work(struct thread *thread)
{
    thread->is_busy = true;
    if (process.is_sampled)
        return true;
    thread_end_work(thread);
    return false;
}

void thread_start_sources(struct thread *thread)
{
    for (uint32_t i = 0; i < process.plan.event_count; i++)
        source_start(&thread->sources[i], (int)i);
}

void thread_stop_sources(struct thread *thread)
{
    for (uint32_t i = 0; i < process.plan.event_count; i++)
        source_stop(&thread->sources[i]);
}

void thread_stop_all_sources(void)
{
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        while (thread->is_busy)
            syscall(SYS_sched_yield);
        thread_stop_sources(thread);
    }
}

/* No handler can tell that it has returned, but a thread that has run for a while since has left
 * it. One that does not run within the time allowed is taken to be asleep in its own code. */
void thread_await_end_of_samples(void)
{
    static const uint64_t TIMEOUT = 250 * MILLISECOND, ENOUGH = 100 * MICROSECOND;
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        thread->times_read_at = clock_read(cpu_clock_of(thread->id, EXACT_CPU_TIME));
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + TIMEOUT;
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        while (thread->id && thread != current_thread && clock_read(CLOCK_MONOTONIC) < deadline &&
               clock_read(cpu_clock_of(thread->id, EXACT_CPU_TIME)) <
                   thread->times_read_at + ENOUGH)
            syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0,
                    &(struct timespec){0, MILLISECOND});
}

static void name_stream(struct thread *thread, uint64_t queued_before)
{
    thread->stream.record->queue.reading = queued_before;
    thread->stream.record->thread_id = thread->stream.is_pooled ? 0 : thread->id;
    syscall(SYS_prctl, PR_GET_NAME, thread->stream.record->name);
}

/* Makes this the calling thread, all but starting its sources. */
static bool thread_adopt(struct thread *thread, uint64_t start, uint64_t queued_before)
{
    if (!stream_open(&thread->stream, STREAM_THREAD, thread->number, start))
        return false;
    for (uint32_t i = 0; i < process.plan.event_count; i++) {
        const struct event *event = &process.plan.events[i];
        thread->sources[i] =
            (struct source){.event = event,
                            .charged = event->source == SOURCE_WALL_CLOCK
                                           ? start
                                           : thread->user_time_before + thread->system_time_before};
    }
    thread->last_point = start;
    thread->open_time = gate_open_time(start);
    thread->times_read_at = thread->ignore_until = thread->last_context = thread->trail.depth = 0;
    thread->has_waited = false;
    thread->is_ending_wait = false;
    thread->id = (pid_t)syscall(SYS_gettid);
    name_stream(thread, queued_before);
    return true;
}

void thread_read_times(struct thread *thread)
{
    struct arena_stream *record = thread->stream.record;
    uint64_t exact = clock_read(cpu_clock_of(thread->id, EXACT_CPU_TIME));
    uint64_t user_ticks = clock_read(cpu_clock_of(thread->id, TICKS_USER));
    uint64_t all_ticks = clock_read(cpu_clock_of(thread->id, TICKS_ALL));
    if (!exact)
        return;
    uint64_t system =
        all_ticks ? (unsigned __int128)exact * (all_ticks - user_ticks) / all_ticks : 0;
    uint64_t total = exact - MIN(thread->user_time_before + thread->system_time_before, exact);
    system = MIN(system - MIN(thread->system_time_before, system), total);
    record->user_time = thread->stream.earlier_user_time + total - system;
    record->system_time = thread->stream.earlier_system_time + system;
    record->changes++;

    struct rusage usage;
    if (thread == current_thread && syscall(SYS_getrusage, RUSAGE_THREAD, &usage) == 0) {
        process.record->peak_memory =
            MAX(process.record->peak_memory, usage.ru_maxrss * UINT64_C(1024));
        syscall(SYS_prctl, PR_GET_NAME, record->name);
    }
}

/* Where time belongs that no sample has placed: under the thread's own function. */
static uint32_t unplaced_context(struct thread *thread, enum named_frame frame)
{
    thread->path.end = PATH_WHOLE;
    thread->path.depth = 0;
    thread->path.frames[thread->path.depth++] = arena_frame(NAMED_MODULE, frame);
    return sample_context_of_path(thread, (uint64_t)thread->routine);
}

static void settle_into(struct thread *thread, struct stream *stream, enum named_frame frame)
{
    uint64_t now = arena_now(&process.arena);
    for (uint32_t i = 0; i < process.plan.event_count; i++) {
        struct source *source = &thread->sources[i];
        uint64_t amount = source_settle(source, now);
        if (source->event->source == SOURCE_WALL_CLOCK)
            thread->stream.record->wall_charged = now;
        if (!amount || !gate_is_open(now))
            continue;
        bool follows_a_sample = thread->last_context && amount < source->period + 5 * process.tick;
        uint32_t context =
            follows_a_sample ? thread->last_context : unplaced_context(thread, frame);
        stream_add(stream, context, i, amount);
    }
    thread->stream.record->resting_context = ROOT_CONTEXT;
}

static void settle_on_work_stack(void *thread)
{
    settle_into(thread, &((struct thread *)thread)->stream, FRAME_NOT_SAMPLED);
}

void thread_settle(struct thread *thread)
{
    thread_read_times(thread);
    if (thread->signal_stack.is_lent &&
        arena_now(&process.arena) > thread->times_read_at + SECOND / 4)
        process_note(
            "a thread was not sampled in, or after it jumped out of, a signal handler on a "
            "small alternate stack");
    sample_call_on_work_stack(thread, settle_on_work_stack, thread);
}

static bool is_short(const struct thread *thread)
{
    return thread->number && !thread->stream.values && !thread->stream.is_pooled &&
           arena_now(&process.arena) - thread->stream.record->start < 100 * MILLISECOND;
}

struct arena_stream *thread_tally_keeper(const struct thread *thread)
{
    struct arena_stream *shared = short_tally_keeper;
    return shared && is_short(thread) ? shared : thread->stream.record;
}

/* Tallies cannot move, so their stream must stay. Before such streams fill the arena, later threads
 * share one; if the process has none for that yet, this one becomes it. */
static void count_short_stream(const struct thread *thread)
{
    lock_take(&threads_lock);
    if (++short_streams == MOST_SHORT_STREAMS) {
        if (!short_threads.record) {
            short_threads = thread->stream;
            short_threads.record->kind = STREAM_SHORT_THREADS;
            short_threads.record->number = 0;
        }
        short_tally_keeper = short_threads.record;
    }
    lock_release(&threads_lock);
}

/* A short thread gets no stream of its own, but its time still counts. */
static void fold_into_short_threads(void *data)
{
    struct thread *thread = data;
    struct arena_stream *own = thread->stream.record;
    lock_take(&threads_lock);
    if (short_threads.record || stream_open(&short_threads, STREAM_SHORT_THREADS, 0, own->start)) {
        struct arena_stream *all = short_threads.record;
        settle_into(thread, &short_threads, FRAME_NOT_SAMPLED);
        all->user_time += own->user_time;
        all->system_time += own->system_time;
        all->end = arena_now(&process.arena);
        all->thread_count++;
        all->changes++;
        stream_give_up(&thread->stream);
    }
    lock_release(&threads_lock);
}

static void thread_end(void *data)
{
    struct thread *thread = data;
    if (!process_is_ours())
        return;
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    if (thread_begin_work(thread)) {
        thread_stop_sources(thread);
        thread_end_work(thread);
    }
    struct arena_stream *record = thread->stream.record;
    bool was_short = is_short(thread), has_counts = record->tallies.first || record->events;
    if (was_short && !has_counts) {
        thread_read_times(thread);
        sample_call_on_work_stack(thread, fold_into_short_threads, thread);
    } else {
        thread_settle(thread);
    }
    record->end = arena_now(&process.arena);
    record->changes++;
    if (was_short && has_counts)
        count_short_stream(thread);
    record->taken_at = 0;
    signal_stack_remove(&thread->signal_stack);
    current_thread = NULL;
    thread_release(thread);
    signals_mask(SIG_SETMASK, mask);
}

static void thread_begin(struct thread *thread)
{
    current_thread = thread;
    pthread_setspecific(exit_key, thread);
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    signal_stack_install(&thread->signal_stack);
    signals_claim();
    if (thread_begin_work(thread)) {
        thread_start_sources(thread);
        thread_end_work(thread);
    }
    signals_mask(SIG_SETMASK, mask & ~SAMPLING_MASK);
}

/* The kernel's count of this thread's wait for a core, which goes on through exec. */
static uint64_t queued_so_far(void)
{
    char numbers[64] = "", *second;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_CLOEXEC);
    if (file < 0)
        return 0;
    syscall(SYS_read, file, numbers, sizeof numbers - 1);
    syscall(SYS_close, file);
    parse_number(numbers, &second, 10);
    return parse_number(second, NULL, 10);
}

struct thread_times thread_times(const struct thread *thread)
{
    const struct stream *stream = &thread->stream;
    return (struct thread_times){
        thread->user_time_before + stream->record->user_time - stream->earlier_user_time,
        thread->system_time_before + stream->record->system_time - stream->earlier_system_time};
}

void thread_consider_leaving_pool(struct thread *thread, uint64_t now)
{
    struct thread_times times = thread_times(thread);
    uint64_t before = thread->user_time_before + thread->system_time_before;
    if (!process_record_is_deserved(times.user + times.system - before) ||
        !process_leave_pool(now) || !stream_leave_pool(&thread->stream, thread->number, now))
        return;
    thread->user_time_before = times.user;
    thread->system_time_before = times.system;
    thread->last_point = now;
    name_stream(thread, thread_count == 1 ? queued_so_far() : 0);
}

void thread_start_first(uint64_t start, uint64_t user_time_before, uint64_t system_time_before)
{
    extern void *const initial_stack_pointer __asm__("__libc_stack_end") __attribute__((weak));
    struct thread *thread = thread_claim();
    if (!thread || pthread_key_create(&exit_key, thread_end) != 0)
        return;
    thread->user_time_before = user_time_before;
    thread->system_time_before = system_time_before;
    stack_start(&thread->stack, (uint64_t)initial_stack_pointer, true);
    if (!thread_adopt(thread, start, queued_so_far()))
        return;
    settle_into(thread, &thread->stream, FRAME_LOADING);
    thread_read_times(thread);
    thread_begin(thread);
}

void thread_restart_after_fork(uint64_t now)
{
    threads_lock = (struct lock){0};
    short_threads = (struct stream){0};
    short_tally_keeper = NULL;
    unused_threads = NULL;
    last_number = short_streams = 0;
    thread_count = 1;
    struct thread *thread = current_thread;
    all_threads = thread;
    if (!thread)
        return;
    thread->next = NULL;
    thread->is_busy = false;
    thread->number = 0;
    thread->user_time_before = thread->system_time_before = 0;
    thread->stream = (struct stream){0};
    if (thread_adopt(thread, now, 0)) {
        thread_start_sources(thread);
    } else {
        all_threads = current_thread = NULL;
        pthread_setspecific(exit_key, NULL);
        signal_stack_remove(&thread->signal_stack);
    }
}

/* The routine is a tail call, so that the program's own backtraces do not change. */
TAIL_CALLS static void *run_thread(void *data)
{
    struct thread *thread = data;
    void *(*routine)(void *) = thread->routine;
    void *argument = thread->argument;
    thread->user_time_before = thread->system_time_before = 0;
    thread->team = (struct team){0};
    thread->region_count = thread->serial_context = 0;
    stack_start(&thread->stack, (uint64_t)__builtin_dwarf_cfa(), false);
    if (process.is_sampled && thread_adopt(thread, arena_now(&process.arena), 0))
        thread_begin(thread);
    else
        thread_release(thread);
    return routine(argument);
}

/* Libraries start threads in their constructors, which may run before the collector's. */
static struct thread *thread_prepare(void *(*routine)(void *), void *argument)
{
    struct thread *thread = process_start() && process_is_ours() ? thread_claim() : NULL;
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
        thread->number = ++last_number;
    }
    return thread;
}

static int thread_created(struct thread *thread, int status)
{
    if (status != 0)
        thread_release(thread);
    signals_claim();
    return status;
}

EARLY_WRAPPER(int, pthread_create,
              (pthread_t * id, const pthread_attr_t *attributes, void *(*routine)(void *),
               void *argument))
{
    struct thread *thread = thread_prepare(routine, argument);
    if (!thread)
        return REAL(pthread_create)(id, attributes, routine, argument);
    return thread_created(thread, REAL(pthread_create)(id, attributes, run_thread, thread));
}

/* The two kinds of routine differ only in how much of the result register counts. */
WRAPPER(int, thrd_create, (thrd_t * id, void *(*routine)(void *), void *argument))
{
    struct thread *thread = thread_prepare(routine, argument);
    if (!thread)
        return REAL(thrd_create)(id, routine, argument);
    return thread_created(thread, REAL(thrd_create)(id, run_thread, thread));
}
