#include "collector/lifecycle/program_stack.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/process_stop.h"
#include "collector/restart/restart.h"
#include "collector/sampling/sigio.h"
#include "collector/sampling/signal_stack.h"
#include "collector/sampling/thread.h"

/* On a smaller stack of the program's, no sample is taken: it was not sized for one. A handler with
 * SA_NODEFER is given less benefit of the doubt, since it is likely to leave by a longjmp that
 * would keep the sampling signal blocked. */
enum { ROOM_FOR_SAMPLES = 256 << 10, ROOM_WITH_NODEFER = 32 << 10 };
static const unsigned AUTO_DISARM = 1U << 31; /* SS_AUTODISARM, which glibc does not define */

/* Handlers are redirected only once some thread has had a stack of its own. */
static atomic_bool is_redirecting;
static handler_function *_Atomic program_handlers[NSIG];

struct delivery {
    handler_function *handler;
    int number;
    siginfo_t *information;
    void *context;
    const stack_t *stack;
    signal_mask mask;
};

/* The signal's frame stays on our stack, where nothing else arrives while the program's is
 * registered. The kernel registers ours again when the handler returns. */
static void deliver(void *data)
{
    const struct delivery *delivery = data;
    syscall(SYS_sigaltstack, delivery->stack, NULL);
    bool is_deferred = delivery->mask >> (delivery->number - 1) & 1;
    signals_mask(SIG_SETMASK,
                 delivery->stack->ss_size < (is_deferred ? ROOM_FOR_SAMPLES : ROOM_WITH_NODEFER)
                     ? delivery->mask | SAMPLING_MASK
                     : delivery->mask);
    delivery->handler(delivery->number, delivery->information, delivery->context);
}

static void on_redirected_signal(int number, siginfo_t *information, void *context)
{
    struct delivery delivery = {program_handlers[number], number, information, context, NULL, 0};
    struct signal_stack *stack = current_thread ? &current_thread->signal_stack : NULL;
    if (!stack || !signal_stack_holds(&stack->ours, (uint64_t)&delivery) ||
        stack->programs.ss_flags & SS_DISABLE || process.is_filtered) {
        delivery.handler(number, information, context);
        return;
    }
    delivery.stack = &stack->programs;
    delivery.mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    /* Not for a caller that only passes a signal on, with whatever arguments. */
    if (signal_stack_holds(&stack->ours, (uint64_t)context) && process.needs_eintr_guard)
        restart_forbid(context);
    stack->programs_is_registered = true;
    uint64_t top = ((uint64_t)stack->programs.ss_sp + stack->programs.ss_size) & -64ULL;
    arch_call_on_stack(&delivery, deliver, (void *)top);
    stack->programs_is_registered = false;
}

static bool needs_redirecting(const void *handler, unsigned long flags)
{
    return flags & SA_ONSTACK && handler != (void *)SIG_DFL && handler != (void *)SIG_IGN &&
           handler != (void *)on_redirected_signal;
}

void *program_stack_redirect(int number, struct sigaction *action)
{
    if (number <= 0 || number >= NSIG)
        return NULL;
    if (!action || !is_redirecting || !needs_redirecting(action->sa_handler, action->sa_flags))
        return program_handlers[number];
    void *before = atomic_exchange(&program_handlers[number], action->sa_sigaction);
    action->sa_sigaction = on_redirected_signal;
    return before;
}

void *program_stack_original(void *handler, void *led_to)
{
    return handler == (void *)on_redirected_signal ? led_to : handler;
}

static void redirect_installed_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct kernel_sigaction action = signal_action(number);
        if (number == CANCEL_SIGNAL || number == SAMPLING_SIGNAL ||
            sigio_is_handler(action.handler) || !needs_redirecting(action.handler, action.flags))
            continue;
        program_handlers[number] = action.handler;
        action.handler = on_redirected_signal;
        signal_set_action(number, &action);
    }
}

static void accept_programs(struct signal_stack *stack, const stack_t *programs)
{
    stack->programs = *programs;
    stack->programs.ss_flags &= ~SS_ONSTACK;
    if (programs->ss_flags & SS_DISABLE)
        stack->programs = (stack_t){.ss_flags = SS_DISABLE};
    else if (!atomic_exchange(&is_redirecting, true))
        redirect_installed_handlers();
}

void program_stack_replace(struct signal_stack *stack)
{
    stack_t programs;
    syscall(SYS_sigaltstack, &stack->ours, &programs);
    stack->programs_is_registered = false;
    accept_programs(stack, &programs);
}

static int call_real(const stack_t *wanted, stack_t *old);

int program_stack_exchange(const stack_t *wanted, stack_t *old)
{
    struct signal_stack *stack = current_thread ? &current_thread->signal_stack : NULL;
    if (!stack)
        return call_real(wanted, old);
    signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
    stack_t programs = stack->programs;
    int status = call_real(wanted, old);
    if (status != 0 && errno == EPERM && signal_stack_holds(&stack->ours, (uint64_t)&programs)) {
        /* Without us this handler would be on the ordinary stack, and free to do this. */
        accept_programs(stack, wanted);
        status = call_real(NULL, old);
    } else if (status == 0 && wanted && process_is_ours()) {
        program_stack_replace(stack);
        /* Such handlers switch away and come back, and so need their frames on that very stack. */
        if (stack->programs.ss_flags & AUTO_DISARM)
            process_step_aside("a process was sampled only until it asked for an alternate signal "
                               "stack with SS_AUTODISARM");
    }
    if (status == 0 && old && old->ss_sp == stack->ours.ss_sp)
        *old = programs;
    signals_mask(SIG_SETMASK, mask);
    return status;
}

WRAPPER(int, sigaltstack, (const stack_t *wanted, stack_t *old))
{
    return program_stack_exchange(wanted, old);
}

static int call_real(const stack_t *wanted, stack_t *old)
{
    return REAL(sigaltstack)(wanted, old);
}
