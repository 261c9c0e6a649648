/* x86-64. See arch.h. */
#pragma once

enum { REGISTER_RBX = 3, REGISTER_RBP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT };
static const int KEPT_REGISTERS[] = {REGISTER_RBP, REGISTER_RBX};

static inline int arch_register(uint64_t number)
{
    return number < REGISTER_COUNT ? (int)number : -1;
}

static inline void arch_interrupted(uint64_t *registers, const ucontext_t *context)
{
    static const uint8_t place[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
#pragma GCC unroll 17
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = context->uc_mcontext.gregs[place[i]];
}

__attribute__((always_inline)) static inline void arch_here(uint64_t *registers)
{
    __asm__ volatile("mov %%rbp, %1; mov %%rbx, %2; mov %%rsp, %3; lea 0(%%rip), %0"
                     : "=a"(registers[REGISTER_PC]), "=m"(registers[REGISTER_RBP]),
                       "=m"(registers[REGISTER_RBX]), "=m"(registers[REGISTER_SP]));
}

void arch_call_on_stack(void *argument, void (*function)(void *), void *top);
#define ARCH_CALL_ON_STACK_BODY                                                                    \
    "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"                                    \
    "mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"                                                  \
    "mov %rdx, %rsp; call *%rsi; leave; .cfi_def_cfa rsp, 8; ret\n"

/* Unwinders know this code by its bytes, and look for it only where no unwind entry precedes it. */
void arch_restorer(void);
#define ARCH_MORE_CODE                                                                             \
    "nop; .globl arch_restorer; .hidden arch_restorer; arch_restorer: movq $15, %rax; syscall\n"

static inline void arch_set_restorer(unsigned long *flags, void (**restorer)(void))
{
    enum { HAS_RESTORER = 0x04000000 };
    *flags |= HAS_RESTORER;
    *restorer = arch_restorer;
}

static inline bool arch_is_sigreturn(struct safe_reader *memory, uint64_t address)
{
    uint64_t code; /* mov $15, %rax; syscall */
    return safe_read_word(memory, address, &code) && code == 0x0f0000000fc0c748;
}

static inline uint64_t arch_signal_context(uint64_t sp)
{
    return sp;
}

/* Any word on the stack may be the return address. An assembly kernel that has aligned a large
 * buffer there, full of old return addresses, holds the way past it in a register. */
static inline bool arch_guess_caller(struct safe_reader *memory, const uint64_t *registers,
                                     unsigned n, struct guess *guess)
{
    enum { MAX_WORDS = 16384, BUFFER_ALIGNMENT = 1024 };
    uint64_t sp = registers[REGISTER_SP], start = sp;
    for (int i = 0; i < 2 && sp % BUFFER_ALIGNMENT == 0; i++)
        if (registers[KEPT_REGISTERS[i]] - sp < 8 * MAX_WORDS)
            start = registers[KEPT_REGISTERS[i]];
    guess->sp = (start & -8ULL) + 8ULL * (n + 1);
    return n < MAX_WORDS && safe_read_word(memory, guess->sp - 8, &guess->pc);
}

static inline bool arch_call_target(struct safe_reader *memory, uint64_t return_address,
                                    uint64_t *target)
{
    enum { CALL_DIRECT = 0xe8, GROUP_5 = 0xff, CALL_INDIRECT = 2, JUMP_THROUGH_SLOT = 0x25ff };
    uint64_t before, stub;
    *target = 0;
    if (!safe_read_word(memory, return_address - 8, &before))
        return false;
    if ((uint8_t)(before >> 24) == CALL_DIRECT) {
        *target = return_address + (int32_t)(before >> 32);
        if (safe_read_word(memory, *target, &stub) && (uint16_t)stub == JUMP_THROUGH_SLOT)
            safe_read_word(memory, *target + 6 + (int32_t)(stub >> 16), target);
        return true;
    }
    for (int length = 2; length <= 7; length++) {
        uint64_t code = before >> 8 * (8 - length);
        if ((uint8_t)code == GROUP_5 && (code >> 11 & 7) == CALL_INDIRECT)
            return true;
    }
    return false;
}
