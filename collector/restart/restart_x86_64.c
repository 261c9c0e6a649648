/* Repeating a system call on x86-64. See restart.h. */
#ifdef __x86_64__

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "collector/base/safe_read.h"
#include "collector/core/process.h"
#include "collector/restart/call_number_x86_64.h"
#include "collector/restart/restart.h"

enum { SYSCALL_INSTRUCTION = 0x050f, SYSCALL_SIZE = 2, RED_ZONE = 128, HANDLER_FRAMES = 1024 };

static const int ARGUMENT_REGISTERS[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};

/* What restart_trampoline finds at its stack pointer. */
struct restart_frame {
    long arguments[6]; /* as the program had them */
    uint64_t pc, flags;
    long result;
    signal_mask to_unblock;
    uint64_t sp;
    const void *is_filtered; /* a byte: whether the trampoline must make no call of its own */
    struct blocking_mask wait_mask;
};
_Static_assert(offsetof(struct restart_frame, is_filtered) == 88, "the offsets below");

/* Makes the call, lets the sampling signal in again, and goes back to the program. It changes only
 * what a system call may: rax, rcx and r11. It leaves rcx at 0, so that restart_inspect does not
 * take a later signal for the cause of this result. */
extern const char restart_trampoline[] __attribute__((visibility("hidden")));
extern const char restart_trampoline_end[] __attribute__((visibility("hidden")));
__asm__(".pushsection .text; .p2align 4; .type restart_trampoline, @function\n"
        "restart_trampoline: .cfi_startproc\n"
        /* The caller's stack pointer is the word at rsp + 80, and its rip that at rsp + 48. */
        ".cfi_escape 0x0f, 4, 0x77, 0xd0, 0, 0x06; .cfi_escape 0x10, 16, 2, 0x77, 48\n"
        "syscall\n"
        /* After a part of a transfer, the result is that part even if an error follows. */
        "cmpq $0, 64(%rsp); je 1f; test %rax, %rax; js 2f\n"
        "1: add %rax, 64(%rsp)\n"
        "2: mov 88(%rsp), %rax; cmpb $0, (%rax); jne 3f\n"
        "mov $14, %eax; mov $1, %edi; lea 72(%rsp), %rsi; xor %edx, %edx; mov $8, %r10d\n"
        "syscall\n" /* rt_sigprocmask(SIG_UNBLOCK) */
        "3: mov (%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx; mov 24(%rsp), %r10\n"
        "mov 32(%rsp), %r8; mov 40(%rsp), %r9; mov 48(%rsp), %r11; mov 64(%rsp), %rax\n"
        "xor %ecx, %ecx\n"
        "pushq 56(%rsp); popfq\n"
        "mov 80(%rsp), %rsp; .cfi_def_cfa rsp, 0; .cfi_register rip, r11\n"
        "jmp *%r11\n"
        "restart_trampoline_end: .cfi_endproc; .size restart_trampoline, . - restart_trampoline\n"
        ".popsection");

/* The instruction leaves the address that follows it in rcx. */
enum restart_state restart_inspect(const ucontext_t *context, struct system_call *call,
                                   long *result)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    uint64_t pc = registers[REG_RIP], after = registers[REG_RCX];
    uint16_t instruction;
    if ((after != pc && after != pc + SYSCALL_SIZE) ||
        (pc >= (uint64_t)restart_trampoline && pc < (uint64_t)restart_trampoline_end) ||
        !safe_read(&(struct safe_reader){0}, after - SYSCALL_SIZE, &instruction,
                   sizeof instruction) ||
        instruction != SYSCALL_INSTRUCTION)
        return CALL_NONE;
    for (int i = 0; i < 6; i++)
        call->arguments[i] = registers[ARGUMENT_REGISTERS[i]];
    call->number = *result = registers[REG_RAX];
    return after == pc ? CALL_ENDED : CALL_REWOUND;
}

bool restart_identify(const ucontext_t *context, struct system_call *call)
{
    /* From glibc 2.41, a thread can be cancelled in a transfer only at this very instruction, which
     * follows `mov %r11, 8(%rsp)`. stdio goes on by itself after a short one. */
    static const uint8_t CANCELLABLE[] = {0x4c, 0x89, 0x5c, 0x24, 0x08, 0x0f, 0x05};
    const greg_t *registers = context->uc_mcontext.gregs;
    uint8_t code[sizeof CANCELLABLE];
    if (registers[REG_RAX] > 0 &&
        safe_read(&(struct safe_reader){0}, registers[REG_RIP] - sizeof code, code, sizeof code) &&
        memcmp(code, CANCELLABLE, sizeof code) == 0)
        return false;
    return call_number_before(context, &call->number);
}

bool restart_repeat(ucontext_t *context, const struct system_call *call, long done,
                    bool holds_signal)
{
    greg_t *registers = context->uc_mcontext.gregs;
    /* If the thread was on its alternate stack, or has none, the sample lies just beneath it. */
    uint64_t sp = registers[REG_RSP];
    bool is_shared = context->uc_stack.ss_flags & SS_DISABLE ||
                     sp - (uint64_t)context->uc_stack.ss_sp < context->uc_stack.ss_size;
    uint64_t top = is_shared ? (uint64_t)context - HANDLER_FRAMES : sp - RED_ZONE;
    struct restart_frame *frame = (struct restart_frame *)top - 1;
    /* A guard page is not readable either. */
    if (!safe_read_probe(&(struct safe_reader){0}, (uint64_t)frame - 8, sizeof *frame + 8))
        return false;
    *frame = (struct restart_frame){.pc = registers[REG_RIP],
                                    .flags = registers[REG_EFL],
                                    .result = done,
                                    .to_unblock = SAMPLING_MASK,
                                    .sp = sp,
                                    .is_filtered = (const void *)&process.is_filtered};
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

void restart_forbid(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    struct system_call call;
    long result;
    if (restart_inspect(context, &call, &result) == CALL_ENDED && result == -EINTR)
        registers[REG_RCX] = 0;
}

void restart_fail(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_SIZE;
    context->uc_mcontext.gregs[REG_RCX] = 0;
}

#endif
