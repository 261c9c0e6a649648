/* A call path, on its way from the unwinder to the calling context tree. */
#pragma once

#include <stdint.h>

enum { MAX_PATH_DEPTH = 1000 };

/* Why the walk of a stack stopped. */
enum path_end {
    PATH_WHOLE,    /* it reached the start of the thread */
    PATH_SPLICED,  /* it reached the frame from which a path hook supplies the rest */
    PATH_PARTIAL,  /* a caller could not be found */
    PATH_TOO_DEEP, /* it had MAX_PATH_DEPTH frames */
    PATH_BUSY,     /* a rule could not be derived just then (RULE_BUSY) */
};

struct call_path {
    enum path_end end;
    unsigned depth;
    uint64_t frames[MAX_PATH_DEPTH]; /* the innermost first */

    /* The stack addresses from which the latest walk read its return addresses, for
     * callpath_cache.c. 0 stands for a step that depends on more than one word. */
    unsigned step_count;
    uint64_t return_slots[2 * MAX_PATH_DEPTH];
};
