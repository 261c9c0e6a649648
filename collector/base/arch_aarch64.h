/* AArch64. See arch.h. */
#pragma once

#include <sys/auxv.h>

enum {
    REGISTER_X19 = 19,
    REGISTER_X29 = 29,
    REGISTER_X30,
    REGISTER_SP,
    REGISTER_PC,
    REGISTER_COUNT
};
static const int KEPT_REGISTERS[] = {REGISTER_X29, REGISTER_X19};

static inline int arch_register(uint64_t number)
{
    return number < REGISTER_COUNT ? (int)number : -1;
}

/* A frame that holds SVE vectors has a size in terms of VG, the number of 64-bit words in a vector.
 * Rules are shared, so all threads are taken to have the same. */
static inline bool arch_constant_register(uint64_t number, uint64_t *value)
{
    enum { DWARF_VG = 46, HAS_SVE = 1 << 22 };
    if (number != DWARF_VG || !(getauxval(AT_HWCAP) & HAS_SVE))
        return false;
    register uint64_t words __asm__("x0");
    __asm__ volatile(".inst 0x04e0e3e0" : "=r"(words)); /* cntd x0 */
    *value = words;
    return true;
}

/* Which bits hold the signature depends on the kernel's size of addresses, which xpaclri knows. A
 * processor that cannot sign takes the instruction for a no-op. */
static inline uint64_t arch_strip_signature(uint64_t return_address)
{
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
}

static inline void arch_interrupted(uint64_t *registers, const ucontext_t *context)
{
    for (int i = 0; i <= REGISTER_X30; i++)
        registers[i] = context->uc_mcontext.regs[i];
    registers[REGISTER_SP] = context->uc_mcontext.sp;
    registers[REGISTER_PC] = context->uc_mcontext.pc;
}

__attribute__((always_inline)) static inline void arch_here(uint64_t *registers)
{
    __asm__ volatile("str x29, %2; str x19, %3; str x30, %4; mov %1, sp; adr %0, ."
                     : "=&r"(registers[REGISTER_PC]), "=&r"(registers[REGISTER_SP]),
                       "=m"(registers[REGISTER_X29]), "=m"(registers[REGISTER_X19]),
                       "=m"(registers[REGISTER_X30]));
}

void arch_call_on_stack(void *argument, void (*function)(void *), void *top);
#define ARCH_CALL_ON_STACK_BODY                                                                    \
    "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8\n"  \
    "mov x29, sp; .cfi_def_cfa_register 29\n"                                                      \
    "mov sp, x2; blr x1; mov sp, x29; ldp x29, x30, [sp], 16\n"                                    \
    ".cfi_def_cfa 31, 0; .cfi_restore 29; .cfi_restore 30; ret\n"

static inline bool arch_is_sigreturn(struct safe_reader *memory, uint64_t address)
{
    uint64_t code; /* mov x8, #139; svc #0 */
    return safe_read_word(memory, address, &code) && code == 0xd4000001d2801168;
}

static inline uint64_t arch_signal_context(uint64_t sp)
{
    return sp + sizeof(siginfo_t);
}

/* The return address is in the link register or the frame record, in a frame of unknown size. */
static inline bool arch_guess_caller(struct safe_reader *memory, const uint64_t *registers,
                                     unsigned n, struct guess *guess)
{
    enum { MAX_SIZES = 24 };
    uint64_t record = registers[REGISTER_X29];
    if (n < MAX_SIZES) {
        *guess = (struct guess){registers[REGISTER_X30], registers[REGISTER_SP] + 16ULL * n};
        return true;
    }
    guess->sp = record + 16ULL * (n - MAX_SIZES + 1);
    return n < 2 * MAX_SIZES && safe_read_word(memory, record + 8, &guess->pc);
}

static inline bool arch_call_target(struct safe_reader *memory, uint64_t return_address,
                                    uint64_t *target)
{
    enum { BL = 0x25, BLR = 0xd63f0 };
    uint64_t before;
    *target = 0;
    return safe_read_word(memory, return_address - 8, &before) &&
           (before >> 58 == BL || before >> 44 == BLR);
}
