/* A thread that runs beside long work, and shows its progress. On Ctrl-C, SIGTERM or SIGHUP it
 * removes the temporaries of atomic_file.h, says how to go on, and lets the signal end the process.
 * A process has one at a time. */
#pragma once

/* Call it before any other thread starts. `directory` is the result that `finish` can resume, or
 * NULL if there is nothing to resume. */
void interrupt_start(const char *directory);
void interrupt_stop(void);
