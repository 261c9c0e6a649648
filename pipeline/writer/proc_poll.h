/* What can be learnt of a run's processes from outside, at no cost to them. */
#pragma once

#include "common/format/arena.h"

/* Records the end of those that were killed, and how long each thread has waited for a core. What
 * a thread waits after the last call that finds it alive is not recorded. */
void proc_poll_update(struct arena *arena);
