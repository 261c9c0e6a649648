/* Keeps the user company during long work: shows its progress after a few seconds, and on Ctrl-C or
 * SIGTERM removes the half-written files, says how to go on, and ends as the signal would have. */
#pragma once

/* Call it before any other thread starts. `directory` is the result that `finish` can resume, or
 * NULL if there is nothing to resume. */
void interrupt_start(const char *directory);
void interrupt_stop(void);

/* A folder to remove on a signal, in place of the one before; or NULL. */
void interrupt_set_folder(const char *path);
