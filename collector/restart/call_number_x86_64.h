/* Which system call has just ended. On x86-64 the result replaces the number in rax, and a signal's
 * context has no other trace of it, so it is read from the instructions that set it. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* The context is that just after a `syscall` instruction. False if the number is not certain. */
bool call_number_before(const ucontext_t *context, long *number);
