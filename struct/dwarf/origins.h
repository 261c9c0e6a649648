/* Where in the source each of a function's instructions comes from. */
#pragma once

#include "struct/cfg/code.h"
#include "struct/dwarf/entries.h"

/* A line in the function itself or in one of its inlined calls. Equal files have equal pointers. */
struct place {
    uint32_t call;
    uint32_t line; /* 0 if unknown */
    const char *file;
};

/* Call 0 is the function itself. The copies that unrolling makes of a call are one call. */
struct inlined_call {
    struct definition callee;
    struct place site; /* in a call with a lower index */
};

struct origins {
    GArray *calls;
    struct place *places; /* for each instruction */
    struct unit *unit;
};
#define AUTO_ORIGINS __attribute__((cleanup(origins_free))) struct origins

void origins_free(struct origins *origins);

static inline struct inlined_call *origins_call(const struct origins *origins, uint32_t call)
{
    return &g_array_index(origins->calls, struct inlined_call, call);
}

/* The innermost call that holds both. */
static inline uint32_t origins_common_call(const struct origins *origins, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *later = a > b ? &a : &b;
        *later = origins_call(origins, *later)->site.call;
    }
    return a;
}

/* Moves out of inlined calls until the place is in `call`. Returns false if it is not inside. */
static inline bool origins_lift(const struct origins *origins, struct place *place, uint32_t call)
{
    while (place->call > call)
        *place = origins_call(origins, place->call)->site;
    return place->call == call;
}

/* One compilation unit, on one thread. */
struct unit;
struct debug_info;

/* NULL if it cannot be read. Texts are interned in `strings`. */
struct unit *unit_open(struct debug_info *info, uint64_t offset, struct structure *strings);
void unit_close(struct unit *unit);

/* The lines, as struct place without a call, of all statements that begin from `start` up to `end`,
 * those that have no code of their own included. */
GArray *origins_statements(const struct origins *origins, uint64_t start, uint64_t end);

/* Without a unit, all is unknown. */
struct origins origins_find(struct unit *unit, const struct region *function,
                            const struct code *code);
