/* The stack that a sample arrives on.
 *
 * A thread has one alternate stack, and it is ours, while the program is shown its own. That one
 * may be too small to take a sample on top of a handler, or may stay registered after its memory
 * has gone. It is put in place only while a handler of the program's runs on it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct signal_stack {
    stack_t ours, programs;
    volatile sig_atomic_t programs_is_registered; /* the kernel may have the program's */
};

bool signal_stack_holds(const stack_t *stack, uint64_t address);

/* Registers the program's again, for the calling thread. */
void signal_stack_remove(struct signal_stack *stack);

/* During a sample, on the work stack: registers ours again if a handler has left by longjmp. */
void signal_stack_recover(struct signal_stack *stack, ucontext_t *interrupted);
