/* The encodings are those of the Arm Architecture Reference Manual, "A64 Instruction Set
 * Encoding". SVE's width is not in the code, so it is counted at its least, 128 bits. */
#include <elf.h>
#include <glib.h>

#include "struct/isa/isa.h"

static enum control_flow flow_of(uint32_t word)
{
    if (matches(word, 0x7c000000, 0x14000000)) /* b, bl */
        return bits(word, 31, 1) ? FLOW_CALL : FLOW_JUMP;
    /* b.cond; cbz, tbz */
    if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7c000000, 0x34000000))
        return FLOW_BRANCH;
    if (matches(word, 0xfe000000, 0xd6000000)) { /* br, blr, ret */
        unsigned kind = bits(word, 21, 3);
        return kind == 0 ? FLOW_COMPUTED_JUMP : kind == 1 ? FLOW_CALL : FLOW_RETURN;
    }
    if (word == 0xd503201f)
        return FLOW_PADDING;
    if (matches(word, 0xffe0001f, 0xd4200000) || word >> 16 == 0) /* brk, udf */
        return FLOW_TRAP;
    bool pops = matches(word, 0xffc003e0, 0xa8c003e0) || matches(word, 0xffe00fe0, 0xf84007e0);
    bool adds_to_sp = matches(word, 0xff8003ff, 0x910003ff);
    return pops || adds_to_sp ? FLOW_EPILOGUE : FLOW_NEXT;
}

static void decode(struct cursor bytes, struct instruction *instruction)
{
    uint32_t word = cursor_fixed(&bytes, 4);
    instruction->size = 4;
    instruction->flow = flow_of(word);
    if (matches(word, 0x7c000000, 0x14000000))
        instruction->target = instruction->address + 4 * signed_bits(word, 0, 26);
    else if (instruction->flow == FLOW_BRANCH)
        instruction->target =
            instruction->address +
            4 * signed_bits(word, 5, matches(word, 0x7e000000, 0x36000000) ? 14 : 19);
}

static struct step load_step(uint32_t word, struct step step)
{
    unsigned scale = bits(word, 30, 2), opcode = bits(word, 22, 2);
    step.size = 1 << scale;
    step.is_signed = opcode >= 2;
    step.kind = opcode ? STEP_LOAD : STEP_NOTHING;
    if (matches(word, 0x3f200c00, 0x38200800)) { /* [base, index] */
        step.index = bits(word, 16, 5);
        step.shift = bits(word, 12, 1) * scale;
    } else if (matches(word, 0x3f000000, 0x39000000)) { /* [base, #offset] */
        step.offset = bits(word, 10, 12) << scale;
    } else {
        step.kind = bits(word, 22, 1) ? STEP_OPAQUE : STEP_NOTHING;
    }
    return step;
}

static struct step step(struct cursor bytes, uint64_t address, uint64_t toc)
{
    (void)toc;
    uint32_t word = cursor_fixed(&bytes, 4);
    struct step step = {STEP_SUM, bits(word, 0, 5), .base = bits(word, 5, 5), .index = NO_REGISTER};
    if (flow_of(word) == FLOW_COMPUTED_JUMP) {
        step.result = JUMP_TARGET;
    } else if (matches(word, 0x1f000000, 0x10000000)) { /* adr, adrp */
        uint64_t distance = 4 * signed_bits(word, 5, 19) + bits(word, 29, 2);
        step.base = NO_REGISTER;
        step.offset =
            bits(word, 31, 1) ? (address & ~0xfffULL) + (distance << 12) : address + distance;
    } else if (matches(word, 0xffc00000, 0x91000000)) { /* add #immediate */
        step.offset = bits(word, 10, 12);
    } else if (matches(word, 0x7fc0001f, 0x7100001f)) { /* cmp #immediate */
        step = (struct step){STEP_COMPARE, NO_REGISTER, .offset = bits(word, 10, 12)};
    } else if (matches(word, 0x7fc00000, 0x0b000000)) { /* add a shifted or extended register */
        bool extends = bits(word, 21, 1);
        step.index = bits(word, 16, 5);
        step.shift = bits(word, 10, extends ? 3 : 6);
        step.is_signed = extends && bits(word, 15, 1);
    } else if (matches(word, 0x7fe0ffe0, 0x2a0003e0)) { /* mov */
        step.base = bits(word, 16, 5);
    } else if (matches(word, 0x0e000000, 0x08000000)) {
        return load_step(word, step);
    } else {
        bool computes =
            matches(word, 0x1c000000, 0x10000000) || matches(word, 0x0e000000, 0x0a000000);
        step.kind = computes && !matches(word, 0x1fe00000, 0x1a400000) /* ccmp */ ? STEP_OPAQUE
                                                                                  : STEP_NOTHING;
    }
    return step;
}

enum execution_unit { SCALAR, NEON, SVE };

/* The first that matches counts. */
static const struct arithmetic {
    uint32_t mask, value;
    enum execution_unit unit;
    uint8_t flop, divisions;
} arithmetic[] = {
    {0xff20fc00, 0x1e201800, SCALAR, 1, 1}, /* fdiv */
    {0xff3ffc00, 0x1e21c000, SCALAR, 1, 1}, /* fsqrt */
    {0xff200c00, 0x1e200800, SCALAR, 1, 0}, /* fmul, fadd, fsub, fmax, fmin */
    {0xff000000, 0x1f000000, SCALAR, 2, 0}, /* fmadd and its kin */
    {0xffbffc00, 0x7e30d800, SCALAR, 1, 0}, /* faddp */
    {0xffa0fc00, 0x7ea0d400, SCALAR, 1, 0}, /* fabd */
    {0xff80b400, 0x5f801000, SCALAR, 2, 0}, /* fmla, fmls by element */
    {0xff80f400, 0x5f809000, SCALAR, 1, 0}, /* fmul by element */
    {0x7fe0f800, 0x1ac00800, SCALAR, 0, 1}, /* sdiv, udiv */
    {0xbfa0fc00, 0x2e20fc00, NEON, 1, 1},   /* fdiv */
    {0xbfbffc00, 0x2ea1f800, NEON, 1, 1},   /* fsqrt */
    {0xbf20cc00, 0x0e20cc00, NEON, 2, 0},   /* fmla, fmls, frecps, frsqrts */
    {0x9f20f400, 0x0e20d400, NEON, 1, 0},   /* fadd, fsub, fmul */
    {0x9f20fc00, 0x0e20c400, NEON, 1, 0},   /* fmaxnm, fminnm */
    {0x9f20fc00, 0x0e20f400, NEON, 1, 0},   /* fmax, fmin */
    {0xbf80b400, 0x0f801000, NEON, 2, 0},   /* fmla, fmls by element */
    {0xbf80f400, 0x0f809000, NEON, 1, 0},   /* fmul by element */
    {0x9f208400, 0x0e208400, NEON, 0, 0},   /* integer sums and products; comparisons */
    {0xff3ee000, 0x650c8000, SVE, 1, 1},    /* fdiv, fdivr */
    {0xff3fe000, 0x650da000, SVE, 1, 1},    /* fsqrt */
    {0xff20f000, 0x65000000, SVE, 1, 0},    /* fadd, fsub, fmul */
    {0xff20e000, 0x65008000, SVE, 1, 0},    /* the same and fmax, fmin, under a predicate */
    {0xff27e000, 0x65002000, SVE, 1, 0},    /* fadda, faddv */
    {0xff200000, 0x65200000, SVE, 2, 0},    /* fmla and its kin */
    {0xff20f800, 0x64200000, SVE, 2, 0},    /* fmla, fmls by element */
    {0xff20fc00, 0x64202000, SVE, 1, 0},    /* fmul by element */
};

static struct loop_facts arithmetic_facts(uint32_t word, const struct arithmetic *kind)
{
    struct loop_facts facts = {.instructions = 1, .flop = kind->flop, .divisions = kind->divisions};
    if (kind->unit == SCALAR)
        return facts;
    facts.vector_bits = kind->unit == SVE || bits(word, 30, 1) ? 128 : 64;
    facts.flop *=
        facts.vector_bits / (kind->unit == SVE ? 8 << bits(word, 22, 2) : 32 << bits(word, 22, 1));
    return facts;
}

/* ld1 to ld4 and st1 to st4, of whole registers or of one lane. */
static struct loop_facts structure_facts(uint32_t word)
{
    static const uint8_t registers[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    bool loads = bits(word, 22, 1);
    unsigned width = 64 << bits(word, 30, 1);
    if (!bits(word, 24, 1))
        return memory_facts(loads, registers[bits(word, 12, 4)] * width / 8, width);
    unsigned scale = bits(word, 14, 2);
    scale = scale == 3 ? bits(word, 10, 2) : scale + (scale == 2 && bits(word, 10, 1));
    return memory_facts(loads, (2 * bits(word, 13, 1) + bits(word, 21, 1) + 1) << scale, 0);
}

static struct loop_facts transfer_facts(uint32_t word)
{
    bool is_float = bits(word, 26, 1), loads = bits(word, 22, 1);
    unsigned scale = bits(word, 30, 2);
    if (matches(word, 0xbe000000, 0x0c000000))
        return structure_facts(word);
    if (matches(word, 0x3a000000, 0x28000000)) { /* ldp, stp */
        unsigned size = is_float ? 4 << scale : 4 << scale / 2;
        return memory_facts(loads, 2 * size, size == 16 ? 128 : 0);
    }
    if (matches(word, 0x3b000000, 0x18000000)) /* ldr of a literal */
        return memory_facts(true, is_float ? 4 << scale : 4 << scale % 2, 0);
    if (is_float && bits(word, 23, 1))
        return memory_facts(loads, 16, 128);
    if (matches(word, 0xfec00000, 0xf8800000)) /* prfm */
        return (struct loop_facts){.instructions = 1};
    bool extends_sign = bits(word, 29, 1) && bits(word, 23, 1);
    return memory_facts(loads || extends_sign, 1 << scale, 0);
}

static struct loop_facts facts(struct cursor bytes)
{
    uint32_t word = cursor_fixed(&bytes, 4);
    if (matches(word, 0x0a000000, 0x08000000))
        return transfer_facts(word);
    if (matches(word, 0x9e000000, 0x84000000)) /* SVE's loads and stores */
        return memory_facts(bits(word, 29, 2) != 3, 16, 128);
    for (size_t i = 0; i < G_N_ELEMENTS(arithmetic); i++)
        if (matches(word, arithmetic[i].mask, arithmetic[i].value))
            return arithmetic_facts(word, &arithmetic[i]);
    return (struct loop_facts){.instructions = !bytes.failed};
}

const struct isa isa_aarch64 = {
    .decode = decode,
    .step = step,
    .facts = facts,
    .call_relocation = R_AARCH64_JUMP_SLOT,
    .address_relocation = R_AARCH64_GLOB_DAT,
    .resolver_relocation = R_AARCH64_IRELATIVE,
};
