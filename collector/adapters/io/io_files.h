/* The name of the file behind each descriptor, as the key of its counters. */
#pragma once

#include <stdint.h>

/* 0 for what is not counted: sockets, eventfd, epoll and the like. Keeps errno. */
uint32_t io_file_key(int fd);

/* To be called when these descriptors have been closed or replaced. */
void io_files_forget(unsigned first, unsigned last);
