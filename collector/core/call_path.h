/* A call path, on its way from the unwinder to the calling context tree. */
#pragma once

#include <stdint.h>

enum { MAX_PATH_DEPTH = 1000 };

enum path_end { PATH_WHOLE, PATH_SPLICED, PATH_PARTIAL, PATH_TOO_DEEP, PATH_BUSY };

struct call_path {
    enum path_end end;
    unsigned depth;
    uint64_t frames[MAX_PATH_DEPTH]; /* the innermost first */

    /* The stack addresses from which the latest walk read its return addresses, for
     * callpath_cache.c. 0 stands for a step that depends on more than one word. */
    unsigned step_count;
    uint64_t return_slots[2 * MAX_PATH_DEPTH];
};
