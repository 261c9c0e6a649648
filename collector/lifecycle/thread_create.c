/* The functions by which a program creates threads. */
#include <pthread.h>
#include <threads.h>

#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/process_start.h"
#include "collector/lifecycle/thread_life.h"
#include "collector/sampling/sampling_signal.h"
#include "collector/sampling/thread.h"

/* Libraries start threads in their constructors, which may run before the collector's. */
static struct thread *prepare(void *(*routine)(void *), void *argument)
{
    return process_start() && process_is_ours() ? thread_prepare(routine, argument) : NULL;
}

static int thread_created(struct thread *thread, int status)
{
    if (status != 0)
        thread_release(thread);
    sampling_signal_claim();
    return status;
}

EARLY_WRAPPER(int, pthread_create,
              (pthread_t * id, const pthread_attr_t *attributes, void *(*routine)(void *),
               void *argument))
{
    struct thread *thread = prepare(routine, argument);
    if (!thread)
        return REAL(pthread_create)(id, attributes, routine, argument);
    return thread_created(thread, REAL(pthread_create)(id, attributes, thread_run, thread));
}

/* The two kinds of routine differ only in how much of the result register counts. */
WRAPPER(int, thrd_create, (thrd_t * id, void *(*routine)(void *), void *argument))
{
    struct thread *thread = prepare(routine, argument);
    if (!thread)
        return REAL(thrd_create)(id, routine, argument);
    return thread_created(thread, REAL(thrd_create)(id, thread_run, thread));
}
