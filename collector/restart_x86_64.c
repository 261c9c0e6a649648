/* Repeating a system call on x86-64. See restart.h. */
#ifdef __x86_64__

#include <errno.h>
#include <stddef.h>

#include "collector/call_number_x86_64.h"
#include "collector/memory.h"
#include "collector/restart.h"

enum { SYSCALL_INSTRUCTION = 0x050f, SYSCALL_SIZE = 2, RED_ZONE = 128 };

static const int ARGUMENT_REGISTERS[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};

/* What restart_trampoline finds at its stack pointer, beneath the program's red zone. */
struct restart_frame {
    long arguments[6]; /* as the program had them */
    uint64_t pc, flags;
    long result;
    signal_mask to_unblock;
    struct blocking_mask wait_mask;
};
_Static_assert(sizeof(struct restart_frame) + RED_ZONE == 232, "the offsets below");

/* Makes the call, lets the sampling signal in again, and goes back to the program. It changes only
 * what a system call may: rax, rcx and r11. It leaves rcx at 0, so that restart_inspect does not
 * take a later signal for the cause of this result. */
extern const char restart_trampoline[] __attribute__((visibility("hidden")));
extern const char restart_trampoline_end[] __attribute__((visibility("hidden")));
__asm__(".pushsection .text; .p2align 4; .type restart_trampoline, @function\n"
        "restart_trampoline: .cfi_startproc; .cfi_def_cfa_offset 232; .cfi_offset rip, -184\n"
        "syscall\n"
        /* After a part of a transfer, an error is left for the next call to report. */
        "cmpq $0, 64(%rsp); je 1f; test %rax, %rax; js 2f\n"
        "1: add %rax, 64(%rsp)\n"
        "2: mov $14, %eax; mov $1, %edi; lea 72(%rsp), %rsi; xor %edx, %edx; mov $8, %r10d\n"
        "syscall\n" /* rt_sigprocmask(SIG_UNBLOCK) */
        "mov (%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx; mov 24(%rsp), %r10\n"
        "mov 32(%rsp), %r8; mov 40(%rsp), %r9; mov 48(%rsp), %r11; mov 64(%rsp), %rax\n"
        "xor %ecx, %ecx\n"
        "pushq 56(%rsp); .cfi_adjust_cfa_offset 8; popfq; .cfi_adjust_cfa_offset -8\n"
        "lea 232(%rsp), %rsp; .cfi_def_cfa_offset 0; .cfi_register rip, r11\n"
        "jmp *%r11\n"
        "restart_trampoline_end: .cfi_endproc; .size restart_trampoline, . - restart_trampoline\n"
        ".popsection");

/* The instruction leaves the address that follows it in rcx. */
enum call_state restart_inspect(const ucontext_t *context, struct system_call *call, long *result)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    uint64_t pc = registers[REG_RIP], after = registers[REG_RCX];
    uint16_t instruction;
    if ((after != pc && after != pc + SYSCALL_SIZE) ||
        (pc >= (uint64_t)restart_trampoline && pc < (uint64_t)restart_trampoline_end) ||
        !memory_read(&(struct memory){0}, after - SYSCALL_SIZE, &instruction, sizeof instruction) ||
        instruction != SYSCALL_INSTRUCTION)
        return CALL_NONE;
    for (int i = 0; i < 6; i++)
        call->arguments[i] = registers[ARGUMENT_REGISTERS[i]];
    call->number = *result = registers[REG_RAX];
    return after == pc ? CALL_ENDED : CALL_REWOUND;
}

bool restart_identify(const ucontext_t *context, struct system_call *call)
{
    return call_number_before(context, &call->number);
}

bool restart_repeat(ucontext_t *context, const struct system_call *call, long done,
                    bool holds_signal)
{
    greg_t *registers = context->uc_mcontext.gregs;
    struct restart_frame *frame = (struct restart_frame *)(registers[REG_RSP] - RED_ZONE) - 1;
    /* A guard page is not readable either. */
    if (!memory_is_readable(&(struct memory){0}, (uint64_t)frame - 8, sizeof *frame + 8))
        return false;
    *frame = (struct restart_frame){.pc = registers[REG_RIP],
                                    .flags = registers[REG_EFL],
                                    .result = done,
                                    .to_unblock = SAMPLING_MASK};
    struct system_call repeated = *call;
    if (holds_signal) {
        blocking_call_mask_sampling(&repeated, &frame->wait_mask);
        *(signal_mask *)&context->uc_sigmask |= SAMPLING_MASK;
    }
    for (int i = 0; i < 6; i++) {
        frame->arguments[i] = registers[ARGUMENT_REGISTERS[i]];
        registers[ARGUMENT_REGISTERS[i]] = repeated.arguments[i];
    }
    registers[REG_RAX] = call->number;
    registers[REG_RSP] = (greg_t)frame;
    registers[REG_RIP] = (greg_t)restart_trampoline;
    return true;
}

void restart_fail(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_SIZE;
    context->uc_mcontext.gregs[REG_RCX] = 0;
}

#endif
