/* The name of the file behind each descriptor, as the key of its counters. */
#pragma once

#include <stdint.h>

/* 0 for what is not counted: sockets, and what only signals events. Keeps errno. */
uint32_t file_key(int descriptor);

/* Tells that these descriptors have been closed, or now stand for something else. */
void files_forget(unsigned first, unsigned last);
