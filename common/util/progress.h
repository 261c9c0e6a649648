/* How far the work has come. common/files/progress_display.h shows it. Safe on several threads. */
#pragma once

#include <stddef.h>

struct progress {
    const char *stage;  /* NULL before the first */
    size_t done, total; /* `total` is 0 where there is nothing to count */
};

void progress_stage(const char *stage, size_t total);
void progress_advance(void);
struct progress progress_read(void);

/* The name of the thread that shows progress. An epilog's watchdog takes any running thread for a
 * sign of progress, except this one, which wakes each second whatever happens. */
#define PROGRESS_THREAD_NAME "phpc-watch"
