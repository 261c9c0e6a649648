/* Charges a thread's time since its last sample, as it ends or execs. Signals must be blocked. */
#pragma once

#include "collector/core/stream.h"
#include "collector/sampling/thread.h"

/* For the calling thread. Also records its user and system time. */
void flush_thread(struct thread *thread);

/* Charges that time to `stream`: at the last sample's context if the time is short, and else at
 * `frame` beneath the thread's function. Needs the work stack, or a large one. */
void flush_into(struct thread *thread, struct stream *stream, enum named_frame frame);
