/* Says why a program that ran has no profile. */
#pragma once

#include "common/arena.h"

/* Leaves a note for each program that a task or a process started and the collector did not get
 * into. Call it when the tasks have ended. */
void unprofiled_explain(struct arena *arena);
