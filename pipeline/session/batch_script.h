/* A batch script is one task, but most of what it starts is of no interest. */
#pragma once

#include "common/format/arena.h"

/* Whether a program only moves files about or starts other programs. */
bool batch_script_is_utility(const char *program);

/* Whether the script has started something that makes a result of its own, or says why not. */
bool batch_script_has_delegated(struct arena *arena);

/* The path of the program with the most samples, of those that are not plumbing and have run for
 * more than a moment. NULL if there is none, and then the script needs no result. */
const char *batch_script_main_program(struct arena *arena);
