/* The stack that a sample arrives on.
 *
 * A thread has one alternate stack, and it is normally ours, while the program is shown its own.
 * Most programs have one only to report a crash, and some leave it registered after its memory has
 * gone, which does no harm until a signal uses it. But one that takes SIGUSR1 or SIGUSR2 there may
 * depend on the very address, as coroutine libraries do, and gets what it asked for. */
#include <errno.h>
#include <sys/auxv.h>

#include "collector/process.h"
#include "collector/signals.h"
#include "collector/thread.h"
#include "collector/wrap.h"

static atomic_bool program_needs_its_own;

static bool can_take_a_sample(const stack_t *stack)
{
    enum { MINIMUM_SIGNAL_STACK = 51, USUAL_SIGNAL_FRAME = 3584, OUR_FRAMES = 512 };
    int saved_errno = errno;
    size_t signal_frame = getauxval(MINIMUM_SIGNAL_STACK) ?: USUAL_SIGNAL_FRAME;
    errno = saved_errno;
    return stack->ss_size >= signal_frame + OUR_FRAMES;
}

static void choose_stack(struct thread *thread)
{
    const stack_t *own = &thread->program_signal_stack;
    stack_t ours = {.ss_sp = thread->signal_stack, .ss_size = sizeof thread->signal_stack};
    bool keeps_own =
        !(own->ss_flags & SS_DISABLE) &&
        (own->ss_size > ours.ss_size || (program_needs_its_own && can_take_a_sample(own)));
    int saved_errno = errno;
    syscall(SYS_sigaltstack, keeps_own ? own : &ours, NULL);
    errno = saved_errno;
}

void signal_stack_install(struct thread *thread)
{
    syscall(SYS_sigaltstack, NULL, &thread->program_signal_stack);
    choose_stack(thread);
}

void signal_stack_remove(struct thread *thread)
{
    stack_t installed;
    if (syscall(SYS_sigaltstack, NULL, &installed) == 0 && installed.ss_sp == thread->signal_stack)
        syscall(SYS_sigaltstack, &thread->program_signal_stack, NULL);
}

WRAPPER(int, sigaltstack, (const stack_t *stack, stack_t *old))
{
    struct thread *thread = current_thread;
    if (!thread)
        return REAL(sigaltstack)(stack, old);
    signal_mask mask = signals_mask(SIG_BLOCK, SAMPLING_MASK);
    int status = REAL(sigaltstack)(stack, old);
    if (status == 0 && old && old->ss_sp == thread->signal_stack) {
        int in_use = old->ss_flags & SS_ONSTACK;
        *old = thread->program_signal_stack;
        old->ss_flags |= old->ss_flags & SS_DISABLE ? 0 : in_use;
    }
    if (status == 0 && stack && process_is_ours())
        signal_stack_install(thread);
    signals_mask(SIG_SETMASK, mask);
    return status;
}

WRAPPER(int, sigaction, (int number, const struct sigaction *action, struct sigaction *old))
{
    if (number == SIGIO) {
        int status = REAL(sigaction)(number, action, old);
        if (status == 0 && overflow_after_action(number, old ? (void *)old->sa_handler : NULL))
            *old = (struct sigaction){.sa_handler = SIG_DFL};
        return status;
    }
    /* A library's constructor may come here before the collector has started. */
    if ((number != SIGUSR1 && number != SIGUSR2) || (process.has_started && !process.is_sampled))
        return REAL(sigaction)(number, action, old);
    struct sigaction shielded;
    if (action && action->sa_flags & SA_ONSTACK) {
        /* No sample may land on top of this handler: the stack was not sized for both. */
        shielded = *action;
        *(signal_mask *)&shielded.sa_mask |= SAMPLING_MASK;
        action = &shielded;
        program_needs_its_own = true;
        if (current_thread && process_is_ours())
            choose_stack(current_thread);
    }
    int status = REAL(sigaction)(number, action, old);
    if (status == 0 && old && old->sa_flags & SA_ONSTACK)
        *(signal_mask *)&old->sa_mask &= ~SAMPLING_MASK;
    return status;
}
