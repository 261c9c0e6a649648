/* 64-bit POWER with the ELFv2 ABI. See arch.h. */
#pragma once

enum {
    REGISTER_SP = 1,
    REGISTER_R30 = 30,
    REGISTER_R31,
    REGISTER_LINK,
    REGISTER_PC,
    REGISTER_COUNT
};
static const int KEPT_REGISTERS[] = {REGISTER_R31, REGISTER_R30};

static inline int arch_register(uint64_t number)
{
    enum { DWARF_LINK = 65 };
    if (number <= REGISTER_R31)
        return (int)number;
    return number == DWARF_LINK ? REGISTER_LINK : -1;
}

static inline void arch_interrupted(uint64_t *registers, const ucontext_t *context)
{
    enum { SAVED_PC = 32, SAVED_LINK = 36 };
    for (int i = 0; i <= REGISTER_R31; i++)
        registers[i] = context->uc_mcontext.gp_regs[i];
    registers[REGISTER_PC] = context->uc_mcontext.gp_regs[SAVED_PC];
    registers[REGISTER_LINK] = context->uc_mcontext.gp_regs[SAVED_LINK];
}

__attribute__((always_inline)) static inline void arch_here(uint64_t *registers)
{
    __asm__ volatile(
        "std%U1%X1 31, %1; std%U2%X2 30, %2; std%U3%X3 1, %3; bcl 20, 31, 1f; 1: mflr %0"
        : "=&r"(registers[REGISTER_PC]), "=m"(registers[REGISTER_R31]),
          "=m"(registers[REGISTER_R30]), "=m"(registers[REGISTER_SP])
        :
        : "lr");
}

void arch_call_on_stack(void *argument, void (*function)(void *), void *top);
#define ARCH_CALL_ON_STACK_BODY                                                                    \
    "mflr 0; std 0, 16(1); .cfi_offset 65, 16\n"                                                   \
    "stdu 1, -32(5); mr 1, 5; mr 12, 4; mtctr 12; bctrl\n"                                         \
    "ld 1, 0(1); ld 0, 16(1); mtlr 0; blr\n"

static inline bool arch_is_sigreturn(struct safe_reader *memory, uint64_t address)
{
    uint64_t code; /* addi r1, r1, 128; li r0, 172 */
    return safe_read_word(memory, address, &code) && code == 0x380000ac38210080;
}

static inline uint64_t arch_signal_context(uint64_t sp)
{
    return sp + 128;
}

/* A function may or may not have made its frame yet, or saved the link register. */
static inline bool arch_guess_caller(struct safe_reader *memory, const uint64_t *registers,
                                     unsigned n, struct guess *guess)
{
    *guess = (struct guess){registers[REGISTER_LINK], registers[REGISTER_SP]};
    if (n & 1)
        safe_read_word(memory, guess->sp, &guess->sp);
    if (n & 2)
        safe_read_word(memory, guess->sp + 16, &guess->pc);
    return n < 4;
}

static inline bool arch_call_target(struct safe_reader *memory, uint64_t return_address,
                                    uint64_t *target)
{
    enum { BRANCH = 18, BRANCH_TO_REGISTER = 19 };
    uint64_t before;
    *target = 0;
    return safe_read_word(memory, return_address - 8, &before) && (before >> 32 & 1) &&
           (before >> 58 == BRANCH || before >> 58 == BRANCH_TO_REGISTER);
}
