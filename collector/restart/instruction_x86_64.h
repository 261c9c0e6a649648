/* Decodes, as far as it concerns the general registers, the x86-64 instructions that compilers put
 * between the setting up of a system call and the call. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As instructions number them. */
enum { X86_RAX = 0, X86_RCX = 1, X86_RSP = 4, X86_RBP = 5, X86_R11 = 11, X86_REGISTERS = 16 };
enum { X86_NO_REGISTER = -1, X86_MAX_INSTRUCTION_SIZE = 20 /* that x86_decode may read */ };

struct x86_instruction {
    enum { X86_COMPUTES, X86_SETS, X86_COPIES, X86_LOADS, X86_PUSHES, X86_JUMPS, X86_TESTS } effect;
    int target; /* the register that it changes */
    int source; /* the register that it copies or tests against itself, or to which a load's address
                   is relative */
    int32_t constant; /* that it sets; a load's offset; a jump's distance from its end */
    int size;         /* 0 for one that is not known */
    bool is_conditional, is_if_not_zero;
};

struct x86_instruction x86_decode(const uint8_t *code);
