/* Walks a stack, by the rules where there are any and by checked guesses where there are none. */
#pragma once

#include "collector/base/arch.h"
#include "collector/core/call_path.h"

/* What is known of one thread's stack. */
struct thread_stack {
    uint64_t base;      /* the stack pointer of the code that started the thread */
    uint64_t readable;  /* all from here up to `base` */
    uint64_t floor;     /* an unreadable page beneath it, once one has been met */
    uint64_t splice_sp; /* if not 0, a walk ends at the frame that has this stack pointer */
    bool is_main;
};

void stack_start(struct thread_stack *stack, uint64_t base, bool is_main);

/* Appends the call path to `path`, leaving out the frames whose stack pointer is below `skip_below`
 * and those of the code that starts a program or a thread. Signals must be blocked. */
void stack_walk(struct thread_stack *stack, struct registers *registers, uint64_t skip_below,
                struct call_path *path);
