/* The loops in a function's machine code. */
#pragma once

#include "struct/cfg/code.h"

enum { MAX_LOOP_DEPTH = 64 }; /* deeper ones count as part of the loop around them */

struct machine_loop {
    uint32_t parent; /* a lower index, or NONE */
    uint32_t head;   /* an instruction */
};

struct machine_loops {
    struct machine_loop *loops;
    uint32_t count;
    /* For each instruction, unless count is 0: */
    uint32_t *innermost; /* or NONE */
    bool *controls;      /* it is a branch that leaves or repeats its innermost loop */
};
#define AUTO_MACHINE_LOOPS __attribute__((cleanup(machine_loops_free))) struct machine_loops

/* An irreducible loop is one loop, headed by the entry that a depth-first search meets first. */
struct machine_loops machine_loops_find(struct code *code);
void machine_loops_free(struct machine_loops *loops);
