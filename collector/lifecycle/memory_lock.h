/* mlockall, for the program's memory alone. */
#pragma once

#include <stdbool.h>

/* Whether the collector has memory in this process, and may make system calls. */
bool memory_lock_concerns_us(void);
int memory_lock_all(int flags);
