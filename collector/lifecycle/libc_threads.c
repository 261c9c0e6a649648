/* Functions that start threads inside the C library, where the wrapper of pthread_create does not
 * see it. With its first thread, glibc replaces our handler of the sampling signal. */
#include "collector/base/linkage.h"
#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/sampling/sampling_signal.h"

#define MAY_START_A_THREAD(name)                                                                   \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        if (process.is_sampled)                                                                    \
            sampling_signal_claim();                                                               \
        return result;                                                                             \
    }
MAY_START_A_THREAD(timer_create)
MAY_START_A_THREAD(mq_notify)
MAY_START_A_THREAD(aio_read)
MAY_START_A_THREAD(aio_read64)
MAY_START_A_THREAD(aio_write)
MAY_START_A_THREAD(aio_write64)
MAY_START_A_THREAD(aio_fsync)
MAY_START_A_THREAD(aio_fsync64)
MAY_START_A_THREAD(lio_listio)
MAY_START_A_THREAD(lio_listio64)
#ifndef STATIC_COLLECTOR
MAY_START_A_THREAD(getaddrinfo_a)
#endif
