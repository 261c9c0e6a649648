/* Undoes what a sample did to a system call that no wrapper saw: one that the C library makes for
 * itself, or the program by its own instructions.
 *
 * The call is made again. To the program that is the same as if it had made the call a moment
 * later, and so it is also right in the rare case that one of its own signals came just before. */
#pragma once

#include <signal.h>

#include "collector/restart/blocking_calls.h"

/* At the end of a sample. Returns whether the thread now waits with the sampling signal held back.
 * `by_wall_clock`: the signal will come again however long the thread sleeps. */
bool restart_after_sample(ucontext_t *interrupted, bool by_wall_clock);

/* What restart_ARCHITECTURE.c provides. */

enum restart_state {
    CALL_NONE,    /* the signal did not come as a system call ended */
    CALL_ENDED,   /* with `result` */
    CALL_REWOUND, /* SA_RESTART is about to make it again */
};

/* Fills in the arguments and the result; and for a rewound call, the number. */
enum restart_state restart_inspect(const ucontext_t *context, struct system_call *call,
                                   long *result);

/* The result has overwritten one register. Finds the number or the argument that was there. */
bool restart_identify(const ucontext_t *context, struct system_call *call);

/* Makes the context repeat a call, whose result is to be added to `done`. With `holds_signal` the
 * sampling signal waits until it ends. False, with nothing changed, if that cannot be done. */
bool restart_repeat(ucontext_t *context, const struct system_call *call, long done,
                    bool holds_signal);

/* Makes a rewound call fail with EINTR instead. */
void restart_fail(ucontext_t *context);

/* Marks a call as interrupted by a signal of the program's, so that no later sample repeats it. */
void restart_forbid(ucontext_t *context);
