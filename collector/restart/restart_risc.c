/* Repeating a system call on AArch64 and POWER. See restart.h.
 *
 * AArch64 leaves no register free with which a trampoline could jump back. So on both, the call's
 * own instruction runs again, with the arguments that it had and with the signal let in. */
#ifndef __x86_64__

#include <errno.h>

#include "collector/base/safe_read.h"
#include "collector/restart/restart.h"

enum { INSTRUCTION_SIZE = 4 };

static uint32_t instruction_at(uint64_t address)
{
    uint32_t instruction = 0;
    safe_read(&(struct safe_reader){0}, address, &instruction, sizeof instruction);
    return instruction;
}

#ifdef __aarch64__

enum { NUMBER = 8, FIRST_ARGUMENT = 0 };
#define REGISTERS(context) (context)->uc_mcontext.regs
#define PC(context) (context)->uc_mcontext.pc

static bool was_interrupted(const ucontext_t *context)
{
    static const uint32_t SVC = 0xd4000001;
    return (long)REGISTERS(context)[0] == -EINTR &&
           instruction_at(PC(context) - INSTRUCTION_SIZE) == SVC;
}

/* The result has replaced x0. Looks for the instruction that set it, from a constant or from a
 * register that no later instruction names as its destination. */
static bool find_first_argument(const ucontext_t *context, long *value)
{
    enum { MAX_INSTRUCTIONS = 10, ZERO_OR_SP = 31 };
    uint32_t changed = 1;
    for (int back = 2; back < 2 + MAX_INSTRUCTIONS; back++) {
        uint32_t code = instruction_at(PC(context) - (uint64_t)back * INSTRUCTION_SIZE);
        bool is_move = (code & 0x7fe0ffe0) == 0x2a0003e0,
             is_add = (code & 0x7fc00000) == 0x11000000;
        bool is_extension = (code & 0xfffffc00) == 0x93407c00;
        bool is_constant = (code & 0x7fe00000) == 0x52800000;
        /* Anything but arithmetic may jump, or write to more than one register. */
        if ((code & 0x1c000000) != 0x10000000 && (code & 0x0e000000) != 0x0a000000)
            return false;
        if (code & 31) {
            changed |= 1U << (code & 31);
            continue;
        }
        unsigned source = (is_move ? code >> 16 : code >> 5) & 31;
        uint64_t from = source != ZERO_OR_SP ? REGISTERS(context)[source]
                        : is_add             ? context->uc_mcontext.sp
                                             : 0;
        if (!is_constant && (!(is_move || is_add || is_extension) || changed >> source & 1))
            return false;
        *value = is_constant    ? code >> 5 & 0xffff
                 : is_extension ? (int32_t)from
                                : (long)from + (is_add ? code >> 10 & 0xfff : 0);
        *value &= code >> 31 ? -1L : UINT32_MAX;
        return true;
    }
    return false;
}

#else

enum { NUMBER = 0, FIRST_ARGUMENT = 3, SAVED_PC = 32, SAVED_ARGUMENT = 34, SAVED_CONDITION = 38 };
#define REGISTERS(context) (context)->uc_mcontext.gp_regs
#define PC(context) REGISTERS(context)[SAVED_PC]

/* `sc` marks an error in the condition register, and `scv` by its sign. */
static bool was_interrupted(const ucontext_t *context)
{
    enum { SC = 0x44000002, SCV = 0x44000001, HAS_FAILED = 1 << 28 };
    long result = (long)REGISTERS(context)[FIRST_ARGUMENT];
    if (result == EINTR && REGISTERS(context)[SAVED_CONDITION] & HAS_FAILED)
        return instruction_at(PC(context) - INSTRUCTION_SIZE) == SC;
    return result == -EINTR && instruction_at(PC(context) - INSTRUCTION_SIZE) == SCV;
}

static bool find_first_argument(const ucontext_t *context, long *value)
{
    *value = (long)REGISTERS(context)[SAVED_ARGUMENT];
    return true;
}

#endif

enum restart_state restart_inspect(const ucontext_t *context, struct system_call *call,
                                   long *result)
{
    if (!was_interrupted(context))
        return CALL_NONE;
    call->number = (long)REGISTERS(context)[NUMBER];
    for (int i = 0; i < 6; i++)
        call->arguments[i] = (long)REGISTERS(context)[FIRST_ARGUMENT + i];
    *result = -EINTR;
    return CALL_ENDED;
}

bool restart_identify(const ucontext_t *context, struct system_call *call)
{
    return find_first_argument(context, &call->arguments[0]);
}

bool restart_repeat(ucontext_t *context, const struct system_call *call, long done,
                    bool holds_signal)
{
    if (done || holds_signal)
        return false;
    REGISTERS(context)[FIRST_ARGUMENT] = call->arguments[0];
    PC(context) -= INSTRUCTION_SIZE;
    return true;
}

/* There is no spare register to leave a mark in. */
void restart_forbid(ucontext_t *context)
{
    (void)context;
}

/* Never called: here a rewound call looks like one that is about to be made. */
void restart_fail(ucontext_t *context)
{
    (void)context;
}

#endif
