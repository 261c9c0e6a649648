/* What the analysis needs to know of an instruction set. Any host decodes any of them. */
#pragma once

#include <stdbool.h>

#include "common/model/scope.h"
#include "common/util/bytes.h"

/* Control goes on to the next instruction after those up to FLOW_RETURN_IF. */
enum control_flow {
    FLOW_NEXT,
    FLOW_PADDING,
    FLOW_EPILOGUE, /* takes the stack frame down */
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_RETURN_IF,
    FLOW_JUMP,
    FLOW_COMPUTED_JUMP,
    FLOW_RETURN,
    FLOW_FATAL_CALL, /* one that is known not to return; no decoder gives this */
    FLOW_TRAP,       /* or not an instruction at all */
};

struct instruction {
    uint64_t address;
    uint64_t target; /* of a call, branch or jump, or the slot that a call goes through; else 0 */
    uint8_t size;
    uint8_t flow;
};

static inline bool falls_through(const struct instruction *instruction)
{
    return instruction->flow <= FLOW_RETURN_IF;
}

/* An instruction's part in working out where a computed jump goes. With the sum
 * base + (index << shift) + offset, it sets the register `result` to: */
enum step_kind {
    STEP_NOTHING,
    STEP_OPAQUE,  /* something that we do not follow */
    STEP_SUM,     /* the sum */
    STEP_LOAD,    /* the `size` bytes at the sum */
    STEP_COMPARE, /* nothing, but it compares something with `offset` */
};

enum { JUMP_TARGET = 254, NO_REGISTER = 255 };

struct step {
    enum step_kind kind;
    uint8_t result, base, index; /* without a base, `offset` is an address */
    uint8_t shift, size;
    bool is_signed; /* of what is loaded, or of the index in a sum */
    uint64_t offset;
};

/* In each of these, `bytes` begins at the instruction. */
struct isa {
    /* Takes at least one byte. `instruction` arrives with its address and zeroes. */
    void (*decode)(struct cursor bytes, struct instruction *instruction);
    struct step (*step)(struct cursor bytes, uint64_t address, uint64_t toc);
    /* Those of a loop that would hold this instruction alone. */
    struct loop_facts (*facts)(struct cursor bytes);

    unsigned call_relocation, address_relocation, resolver_relocation;
};

extern const struct isa isa_x86_64, isa_aarch64, isa_power;
/* Sees no control flow, so such a binary has functions, inlined calls and lines, but no loops. */
extern const struct isa isa_unknown;

/* For the instruction sets of fixed width. */

static inline bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

static inline uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1u << count) - 1);
}

static inline uint64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    uint64_t sign = 1ULL << (count - 1);
    return (bits(word, lowest, count) ^ sign) - sign;
}

static inline struct loop_facts memory_facts(bool loads, unsigned size, unsigned vector_bits)
{
    return (struct loop_facts){
        .instructions = 1,
        .vector_bits = vector_bits,
        .loads = loads,
        .stores = !loads,
        .bytes_loaded = loads ? size : 0,
        .bytes_stored = loads ? 0 : size,
    };
}
