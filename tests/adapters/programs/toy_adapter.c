/* An adapter for toy_runtime.c, which uses every part of api.h. Only the main thread may call it.
 */
#include <dlfcn.h>

#include "collector/adapters/api.h"

enum { MAX_PENDING = 3, KERNEL_TIME = 1500, KERNEL_GAP = 7 };

static uint32_t launches, kernel_time, bytes_held;
static struct device_queue *queue;
static struct arena_counter *last_held;
static struct timed_record pending[MAX_PENDING];
static unsigned pending_count;

/* A thread's state is the frame of the interpreted function that it is in, or 0. */
static struct path_hook hook;

static uint64_t current_frame(const struct thread *thread)
{
    return *(uint64_t *)path_hook_state(&hook, thread);
}

static void add_interpreted_frame(struct thread *thread, struct path_edit *edit)
{
    (void)edit;
    if (current_frame(thread))
        adapter_insert_frame(&thread->path, thread->path.depth, current_frame(thread));
}

static struct path_hook hook = {
    .edit = add_interpreted_frame, .key = current_frame, .state_size = sizeof(uint64_t)};

__attribute__((constructor)) static void start(void)
{
    if (!adapter_start() || !profile_hpc_path_hook_register(&hook))
        return;
    launches = profile_hpc_metric_register("TOY-LAUNCHES", UNIT_EVENTS, METRIC_LEADING);
    bytes_held = profile_hpc_metric_register("TOY-HELD", UNIT_BYTES, METRIC_GAUGE);
    profile_hpc_metric_register("cputime", UNIT_EVENTS, 0);
    /* Another spelling is the same metric, and a word of the SPEC gives no place in the order. */
    profile_hpc_metric_register("toy_held", UNIT_BYTES, METRIC_GAUGE);
    profile_hpc_metric_register("TRACE", UNIT_EVENTS, 0);
}

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

EXPORTED void toy_interpret(const char *function, int line, void (*body)(void))
{
    struct thread *thread = launches ? profile_hpc_thread() : NULL;
    volatile uint64_t unused, *frame = thread ? path_hook_state(&hook, thread) : &unused;
    if (thread) {
        *frame = profile_hpc_named_frame(function, "script.toy", line);
        path_hook_activate(&hook, thread);
    }
    NEXT(toy_interpret)(function, line, body);
    *frame = 0;
}

EXPORTED void toy_launch(const char *kernel, long bytes)
{
    static uint64_t correlation;
    struct call_site site = THIS_CALL(NEXT(toy_launch));
    uint32_t context = adapter_count_call(site, launches, 1);
    uint64_t start = context ? profile_hpc_now() : 0;
    NEXT(toy_launch)(kernel, bytes);
    if (!context || pending_count == MAX_PENDING)
        return;
    profile_hpc_timed_record(&(struct timed_record){
        start, profile_hpc_now() - start, ++correlation, TIMED_LAUNCH, context, {0}});
    if ((last_held = profile_hpc_counter(COUNTER_METRIC, context, bytes_held)))
        counter_add(&last_held->amounts[0], bytes);
    pending[pending_count] = (struct timed_record){
        .start = pending_count ? pending[0].start + pending_count * KERNEL_GAP : start,
        .duration = KERNEL_TIME,
        .correlation = correlation,
        .kind = TIMED_KERNEL,
        .context = profile_hpc_context_add(context, profile_hpc_named_frame(kernel, "", 0)),
        .payload = {bytes, [TIMED_PAYLOAD_WORDS - 1] = UINT64_MAX}};
    pending_count++;
}

/* Frees all that the latest launch's context holds. */
EXPORTED void toy_release(void)
{
    if (last_held)
        last_held->amounts[0] = 0;
}

/* The kernels overlap, and are reported late and backwards. Their metric is registered late too. */
EXPORTED void toy_synchronize(void)
{
    if (pending_count && !queue) {
        kernel_time = profile_hpc_metric_register("TOY-KERNEL", UNIT_NANOSECONDS, METRIC_DEVICE);
        queue = profile_hpc_queue_open("toy queue");
    }
    while (pending_count) {
        const struct timed_record *record = &pending[--pending_count];
        profile_hpc_queue_count(queue, record->context, kernel_time, record->duration);
        profile_hpc_queue_timed_record(queue, record);
    }
}
