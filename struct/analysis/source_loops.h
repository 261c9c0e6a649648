/* Loops as they were written. A compiler makes several machine loops of one: vector, unrolled and
 * remainder versions. Those that have the same line in the same inlined call are one loop here. */
#pragma once

#include "struct/dwarf/origins.h"

struct source_loop {
    struct source_position head;
    uint32_t parent; /* or NONE. Its head is in this loop's call or in one around it. */
    uint64_t address;
    struct loop_facts facts;
};

struct source_loops {
    struct source_loop *loops;
    uint32_t count;
    uint32_t *innermost; /* for each instruction, or NONE; NULL if count is 0 */
};
#define AUTO_SOURCE_LOOPS __attribute__((cleanup(source_loops_free))) struct source_loops

struct source_loops source_loops_find(struct code *code, const struct origins *origins);
void source_loops_free(struct source_loops *loops);
