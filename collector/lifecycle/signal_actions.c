/* The functions that set or read a signal's action. Where a handler of ours stands in for the
 * program's, or for the default, the program is shown what it would have found. */
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/program_stack.h"
#include "collector/sampling/sigio.h"

static void *handler_to_show(int number, void *handler, void *led_to)
{
    sigio_after_action(number);
    return sigio_is_handler(handler) ? (void *)SIG_DFL : program_stack_original(handler, led_to);
}

WRAPPER(int, sigaction, (int number, const struct sigaction *action, struct sigaction *old))
{
    struct sigaction copy;
    if (action)
        copy = *action;
    void *led_to = program_stack_redirect(number, action ? &copy : NULL);
    if (REAL(sigaction)(number, action ? &copy : NULL, old) != 0)
        return -1;
    if (old && sigio_is_handler(old->sa_handler))
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    void *shown = handler_to_show(number, old ? old->sa_handler : NULL, led_to);
    if (old)
        old->sa_handler = shown;
    return 0;
}

#define SETS_HANDLER(name)                                                                         \
    WRAPPER(void *, name, (int number, void *handler))                                             \
    {                                                                                              \
        void *led_to = program_stack_redirect(number, NULL);                                       \
        return handler_to_show(number, REAL(name)(number, handler), led_to);                       \
    }
SETS_HANDLER(signal)
SETS_HANDLER(sigset)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal)
