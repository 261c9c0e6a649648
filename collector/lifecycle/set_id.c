/* setuid and its kin wait until every thread has taken signal 33, which is also the sampling
 * signal. So a thread that holds it back, in a guarded call, must be made to let it in. */
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/linkage.h"
#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/sampling/sampling_signal.h"
#include "collector/sampling/thread.h"

static void unblock_other_threads(void)
{
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        if (thread->id && thread != current_thread && thread->has_waited)
            sampling_signal_unblock_in(thread->id);
}

#define SETS_IDS(name)                                                                             \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        if (!all_threads || process.is_filtered || syscall(SYS_getpid) != process.pid)             \
            return CALL_WITH_ANY(REAL(name));                                                      \
        process.threads_setting_ids++;                                                             \
        unblock_other_threads();                                                                   \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        process.threads_setting_ids--;                                                             \
        return result;                                                                             \
    }
SETS_IDS(setuid)
SETS_IDS(setgid)
SETS_IDS(seteuid)
SETS_IDS(setegid)
SETS_IDS(setreuid)
SETS_IDS(setregid)
SETS_IDS(setresuid)
SETS_IDS(setresgid)
SETS_IDS(setgroups)
#ifndef STATIC_COLLECTOR
SETS_IDS(initgroups)
#endif
