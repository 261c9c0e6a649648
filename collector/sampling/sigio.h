/* A perf event that cannot queue its signal raises SIGIO instead, whose default is to kill. The
 * queue is the user's, for all processes together, so any of them can fill it.
 *
 * So while there may be a perf event, a handler stands in for SIGIO's default action. The program
 * is shown the default, and its own handler replaces ours. */
#pragma once

#include <stdbool.h>

/* Before a perf event starts: keeps a full queue of signals from killing the program. */
void sigio_expect(void);
/* After the program has read or set a signal's action. */
void sigio_after_action(int number);
/* Whether a handler is ours, and must be shown as the default. */
bool sigio_is_handler(const void *handler);
