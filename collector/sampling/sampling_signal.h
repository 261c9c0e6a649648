/* The handler of the sampling signal, which it shares with glibc. */
#pragma once

#include <sys/types.h>

/* Installs the sampling signal's handler. glibc puts its own there when the first thread is
 * created, so this must be called again after anything that may have done so. */
void sampling_signal_claim(void);

/* Drops the samples that are on their way to any thread. */
void sampling_signal_discard(void);

/* Makes a thread that holds the sampling signal back, in a guarded call, let it in. */
void sampling_signal_unblock_in(pid_t thread);
