/* The start of sampling in a process. */
#pragma once

#include <stdbool.h>

/* Starts the collector unless it has been, and tells whether this process is sampled. Our
 * constructor calls this, but another library's may come first and call a wrapper. */
bool process_start(void);
