/* When samples count: inside the window of `delay` and `duration`, unless the program has paused.
 * Times are the arena's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void gate_start(uint64_t task_start);
bool gate_is_open(uint64_t now);
/* A clock that runs only while the gate is open. */
uint64_t gate_open_time(uint64_t now);
void gate_set_paused(bool paused);
