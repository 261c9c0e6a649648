#include "collector/sampling/signal_stack.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/arch.h"

bool signal_stack_holds(const stack_t *stack, uint64_t address)
{
    return address - (uint64_t)stack->ss_sp < stack->ss_size;
}

void signal_stack_remove(struct signal_stack *stack)
{
    stack_t installed;
    if (syscall(SYS_sigaltstack, NULL, &installed) == 0 && installed.ss_sp == stack->ours.ss_sp)
        syscall(SYS_sigaltstack, &stack->programs, NULL);
}

void signal_stack_recover(struct signal_stack *stack, ucontext_t *interrupted)
{
    if (!stack->programs_is_registered)
        return;
    struct registers registers;
    arch_interrupted(registers.value, interrupted);
    if (signal_stack_holds(&stack->programs, registers.value[REGISTER_SP]) ||
        signal_stack_holds(&stack->ours, registers.value[REGISTER_SP]))
        return;
    syscall(SYS_sigaltstack, &stack->ours, NULL);
    interrupted->uc_stack = stack->ours;
    stack->programs_is_registered = false;
}
