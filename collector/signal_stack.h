/* The stack that a sample arrives on.
 *
 * A thread has one alternate stack, and it is ours, while the program is shown its own. That one
 * may be too small to take a sample on top of a handler, or may stay registered after its memory
 * has gone. It is put in place only while a handler of the program's runs on it. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct signal_stack {
    stack_t ours, programs;
    volatile sig_atomic_t is_lent; /* the kernel may have the program's */
};

/* Registers ours for the calling thread, or the program's again. */
void signal_stack_install(struct signal_stack *stack);
void signal_stack_remove(struct signal_stack *stack);

/* During a sample, on the work stack: registers ours again if a handler has left by longjmp. */
void signal_stack_recover(struct signal_stack *stack, ucontext_t *interrupted);

/* sigaltstack, as the program is to see it. */
int signal_stack_exchange(const stack_t *wanted, stack_t *old);

/* Makes an action that asks for the alternate stack run on the program's own, where it has one.
 * Returns the handler that the signal was led to before. */
void *signal_stack_redirect(int number, struct sigaction *action);
/* The handler that the kernel's `handler` stands for, given what the signal was led to then. */
void *signal_stack_original(void *handler, void *led_to);
