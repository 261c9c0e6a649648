/* The parts of a program that cost is charged to. struct/ finds them and the database stores them.
 *
 * They nest as in the source: a function or an inlined call holds loops and lines, a loop holds
 * loops and lines, and a line holds the functions that are called or inlined there. Where no line
 * is known, the callee stands directly in its caller, or in the caller's loop. */
#pragma once

#include <stdint.h>

enum scope_kind {
    SCOPE_ROOT,
    SCOPE_ENTRY,    /* how a call path begins: "main thread", "thread", "partial call path" */
    SCOPE_FUNCTION, /* also a frame that has a name and no address */
    SCOPE_INLINE,
    SCOPE_LOOP,
    SCOPE_LINE,
};

/* One iteration of a loop's own body, without the loops inside it. Of the machine loops that one
 * source loop became, this is the widest. All zero where the instructions were not decoded. */
struct loop_facts {
    uint32_t instructions;
    uint32_t vector_bits; /* 0 for a scalar loop */
    uint32_t flop;        /* counting each lane, and a fused multiply-add as two */
    uint32_t divisions;   /* instructions, square roots included */
    uint32_t loads, stores;
    uint32_t bytes_loaded, bytes_stored;
};

/* What a function or an entry is. Code tests these, and never a scope's name. Files store the
 * numbers. */
enum scope_flag {
    SCOPE_FLAG_STRIPPED = 1 << 0,    /* it has no symbol, and is named as "libfoo.so+0x1a80" */
    SCOPE_FLAG_PSEUDO = 1 << 1,      /* no code, but a profiler's placeholder: "<not sampled>" */
    SCOPE_FLAG_MAIN_THREAD = 1 << 2, /* the entry of the main threads */
    SCOPE_FLAG_OMP_STATE = 1 << 3,   /* a pseudo-frame for a state of the OpenMP runtime */
    SCOPE_FLAG_OMP_BARRIER = 1 << 4, /* that state is FRAME_OMP_BARRIER */
    SCOPE_FLAG_OMP_IDLE = 1 << 5,    /* that state is FRAME_OMP_IDLE */
};

struct scope {
    enum scope_kind kind;
    const char *name; /* as in the source; "" for a loop or a line */
    const char *file; /* "" if unknown */
    uint32_t line;    /* of the definition, the loop's head or the line itself; 0 if unknown */
    uint32_t flags;   /* of enum scope_flag */
    uint64_t address; /* in the binary: of a function's entry, or of a loop's head; else 0 */
    struct loop_facts loop;
};

/* The flags of an enum named_frame, or of any other reserved name. */
uint32_t scope_flags_of_frame(uint32_t frame);

/* Guesses the flags from the name, for an import or a file from before flags were stored. */
uint32_t scope_derive_flags(const struct scope *scope);
