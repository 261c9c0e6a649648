/* Walks a stack, by the rules where there are any and by checked guesses where there are none. */
#pragma once

#include "collector/arch.h"

enum { DEEPEST_PATH = 1000 };

/* What is known of one thread's stack. */
struct stack {
    uint64_t base;     /* the stack pointer of the code that started the thread */
    uint64_t readable; /* all from here up to `base` */
    uint64_t floor;    /* an unreadable page beneath it, once one has been met */
    uint64_t joint;    /* if not 0, a walk ends at the frame that has this stack pointer */
    bool is_main;
};

enum path_end { PATH_WHOLE, PATH_JOINED, PATH_PARTIAL, PATH_TOO_DEEP, PATH_BUSY };

struct path {
    enum path_end end;
    unsigned depth;
    uint64_t frames[DEEPEST_PATH]; /* the innermost first */

    /* Where the latest walk found its return addresses; 0 for a step that took more than one. */
    unsigned step_count;
    uint64_t return_slots[2 * DEEPEST_PATH];
};

void stack_start(struct stack *stack, uint64_t base, bool is_main);

/* Appends the call path to `path`, leaving out the frames whose stack pointer is below `skip_below`
 * and those of the code that starts a program or a thread. Signals must be blocked. */
void stack_walk(struct stack *stack, struct registers *registers, uint64_t skip_below,
                struct path *path);
