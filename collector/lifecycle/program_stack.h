/* The program's own alternate signal stacks, while ours is the registered one. See
 * sampling/signal_stack.h. */
#pragma once

#include <signal.h>

#include "collector/sampling/signal_stack.h"

/* Registers ours for the calling thread, and keeps note of the one that it had. */
void program_stack_replace(struct signal_stack *stack);

/* sigaltstack, as the program is to see it. */
int program_stack_exchange(const stack_t *wanted, stack_t *old);

/* Makes an action that asks for the alternate stack run on the program's own, where it has one.
 * Returns the handler that the signal was led to before. */
void *program_stack_redirect(int number, struct sigaction *action);
/* The handler that the kernel's `handler` stands for, given what the signal was led to then. */
void *program_stack_original(void *handler, void *led_to);
