/* Where in the source each of a function's instructions comes from. */
#pragma once

#include "struct/cfg/code.h"
#include "struct/dwarf/entries.h"

/* A line in the function itself or in one of its inlined calls. Equal files have equal pointers. */
struct source_position {
    uint32_t call;
    uint32_t line; /* 0 if unknown */
    const char *file;
};

/* Call 0 is the function itself. The copies that unrolling makes of a call are one call. */
struct inlined_call {
    struct definition callee;
    struct source_position site; /* in a call with a lower index */
};

struct origins {
    GArray *calls;
    struct source_position *places; /* for each instruction */
    struct dwarf_unit *unit;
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
static inline bool origins_lift(const struct origins *origins, struct source_position *place,
                                uint32_t call)
{
    while (place->call > call)
        *place = origins_call(origins, place->call)->site;
    return place->call == call;
}

/* One compilation unit, on one thread. */
struct dwarf_unit;
struct debug_info;

/* NULL if it cannot be read. Texts are interned in `strings`. */
struct dwarf_unit *dwarf_unit_open(struct debug_info *info, uint64_t offset,
                                   struct structure *strings);
void dwarf_unit_close(struct dwarf_unit *unit);

/* The lines, as struct source_position without a call, of all statements that begin from `start` up
 * to `end`, those that have no code of their own included. */
GArray *origins_statements(const struct origins *origins, uint64_t start, uint64_t end);

/* Without a unit, all is unknown. */
struct origins origins_find(struct dwarf_unit *unit, const struct code_region *function,
                            const struct code *code);
