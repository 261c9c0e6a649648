/* When samples count: inside the window of `delay` and `duration`, unless the program has paused.
 * Times are the arena's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void recording_start(uint64_t task_start);
bool recording_is_on(uint64_t now);
/* The time so far during which samples have counted. */
uint64_t recording_time(uint64_t now);
void recording_set_paused(bool paused);
