/* How far the work has come. Nothing is shown here: common/files/interrupt.h does that. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

extern struct progress {
    const char *_Atomic stage;  /* NULL before the first */
    _Atomic size_t done, total; /* `total` is 0 where there is nothing to count */
} progress;

void progress_stage(const char *stage, size_t total);
void progress_advance(void);

/* The name of the thread that shows progress, which wakes each second. The watchdog of an epilog
 * takes the work of any other thread for a sign of progress. */
#define PROGRESS_THREAD_NAME "phpc-watch"
