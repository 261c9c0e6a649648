/* What is particular to a processor. Each arch_*.h defines:
 *
 *   REGISTER_COUNT, REGISTER_SP, REGISTER_PC   positions in struct registers; that of a general
 *                      register is its number in DWARF
 *   KEPT_REGISTERS     the two callee-saved registers that a frame may be based on, the frame
 *                      pointer first
 *   arch_register      the position of the register with this number in DWARF, or -1
 *   arch_interrupted   the registers in a signal's context
 *   arch_here          the registers at this point of the calling function
 *   arch_call_on_stack calls a function on another stack
 *   arch_is_sigreturn  whether this code returns from a signal handler
 *   arch_signal_context where the context lies, given the stack pointer at that code
 *   arch_guess_caller  the n-th guess at the caller of a frame that has no usable unwind rule
 *   arch_call_target   whether a call precedes a return address, and its target if that is known */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#include "collector/base/safe_read.h"

struct guess {
    uint64_t pc, sp;
};

#if defined(__x86_64__)
#include "collector/base/arch_x86_64.h"
#elif defined(__aarch64__)
#include "collector/base/arch_aarch64.h"
#elif defined(__powerpc64__) && _CALL_ELF == 2
#include "collector/base/arch_ppc64le.h"
#else
#error "the collector runs on x86-64, AArch64 and ppc64le"
#endif

/* Only x86-64 leaves the return from a signal handler to whoever installs it. */
#ifndef ARCH_MORE_CODE
#define ARCH_MORE_CODE ""
#define arch_set_restorer(flags, restorer) ((void)0)
#endif

/* Only AArch64 signs return addresses, and has a register in DWARF whose value never changes. */
#ifndef __aarch64__
#define arch_strip_signature(return_address) (return_address)
#define arch_constant_register(number, value) (*(value) = 0, false)
#endif

enum { KEPT_REGISTER_COUNT = 2 };

/* The extra position holds the caller's stack pointer while a rule is applied. */
enum { REGISTER_CALLER_SP = REGISTER_COUNT };
struct registers {
    uint64_t value[REGISTER_COUNT + 1];
};
