/* The system calls that a signal cuts short in spite of SA_RESTART: they fail with EINTR, or they
 * transfer less than was asked. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collector/base/raw_signals.h"

struct system_call {
    long number, arguments[6];
};

enum blocking_flags {
    BLOCKING_ON_DESCRIPTOR = 1,    /* on a pipe, a terminal or most sockets, SA_RESTART does work */
    BLOCKING_RESTARTS_TIMEOUT = 2, /* made again with the same arguments, it may wait anew */
};

struct blocking_call {
    long number;
    unsigned flags;
    int mask_argument; /* from 1, which one holds the signal mask for the wait; or 0 */
};

/* NULL for a call that our signal leaves alone. */
const struct blocking_call *blocking_call_find(const struct system_call *call);

/* Room for a call's own signal mask, with the sampling signal added. */
struct blocking_mask {
    signal_mask mask;
    struct {
        const signal_mask *mask;
        uint64_t size;
    } reference; /* some calls take this pair in place of the mask */
};

/* Makes a call that waits under a mask of its own hold the sampling signal back too. Returns
 * whether it has a mask, which is then in `room`. */
bool blocking_call_mask_sampling(struct system_call *call, struct blocking_mask *room);
