/* Little-endian Power ISA 3.1, with the ELFv2 ABI. */
#include <elf.h>
#include <glib.h>

#include "struct/isa/isa.h"

enum { PREFIXED = 1, BC = 16, B = 18, BRANCH_TO_REGISTER = 19 }; /* primary opcodes */
enum { BCLR = 16, BCCTR = 528 };
enum { TOC_REGISTER = 2, COUNT_REGISTER = 32 };

static enum control_flow flow_of(uint32_t word)
{
    bool links = bits(word, 0, 1), always = matches(bits(word, 21, 5), 0x14, 0x14);
    unsigned extended = bits(word, 1, 10);
    switch (word >> 26) {
    case 0:
        return FLOW_TRAP;
    case B:
        return links ? FLOW_CALL : FLOW_JUMP;
    case BC: /* with a link, it only fetches its own address */
        return links ? FLOW_NEXT : always ? FLOW_JUMP : FLOW_BRANCH;
    case BRANCH_TO_REGISTER:
        if (extended != BCLR && extended != BCCTR)
            return FLOW_NEXT;
        return links              ? FLOW_CALL
               : !always          ? FLOW_RETURN_IF
               : extended == BCLR ? FLOW_RETURN
                                  : FLOW_COMPUTED_JUMP;
    default:
        break;
    }
    if (word == 0x60000000 || word == 0x60420000)
        return FLOW_PADDING;
    if (word == 0x7fe00008)
        return FLOW_TRAP;
    /* mtlr; addi r1, r1 */
    return matches(word, 0xfc1fffff, 0x7c0803a6) || matches(word, 0xffff8000, 0x38210000)
               ? FLOW_EPILOGUE
               : FLOW_NEXT;
}

static void decode(struct cursor bytes, struct instruction *instruction)
{
    uint32_t word = cursor_fixed(&bytes, 4);
    instruction->size = word >> 26 == PREFIXED ? 8 : 4;
    instruction->flow = flow_of(word);
    if (word >> 26 == B || word >> 26 == BC)
        instruction->target =
            instruction->address + 4 * signed_bits(word, 2, word >> 26 == B ? 24 : 14);
}

/* Masks and values for an opcode alone, with the last two bits, and with a 10-bit extension. */
#define D_FORM(opcode) 0xfc000000, (uint32_t)(opcode) << 26
#define DS_FORM(opcode, extended) 0xfc000003, (uint32_t)(opcode) << 26 | (extended)
#define X_FORM(extended) 0xfc0007fe, 31u << 26 | (extended) << 1
/* The same, for an instruction together with its twin that updates the base register. */
#define D_TWINS(opcode) 0xf8000000, (uint32_t)(opcode) << 26
#define X_TWINS(extended) 0xfc0007be, 31u << 26 | (extended) << 1

static struct step prefixed_step(uint32_t prefix, uint32_t word, uint64_t address)
{
    bool loads = matches(word, D_FORM(57)); /* pld, else paddi */
    if (!bits(prefix, 20, 1) || !(loads || matches(word, D_FORM(14))))
        return (struct step){.kind = STEP_NOTHING};
    return (struct step){loads ? STEP_LOAD : STEP_SUM,
                         bits(word, 21, 5),
                         NO_REGISTER,
                         NO_REGISTER,
                         .size = 8,
                         .offset =
                             address + (signed_bits(prefix, 0, 18) << 16) + bits(word, 0, 16)};
}

static struct step step(struct cursor bytes, uint64_t address, uint64_t toc)
{
    uint32_t word = cursor_fixed(&bytes, 4);
    uint8_t first = bits(word, 21, 5), second = bits(word, 16, 5), third = bits(word, 11, 5);
    uint64_t immediate = signed_bits(word, 0, 16);
    uint8_t base = second == TOC_REGISTER ? NO_REGISTER : second;
    uint64_t origin = second == TOC_REGISTER ? toc : 0;

    if (word >> 26 == PREFIXED)
        return prefixed_step(word, cursor_fixed(&bytes, 4), address);
    if (flow_of(word) == FLOW_COMPUTED_JUMP)
        return (struct step){STEP_SUM, JUMP_TARGET, COUNT_REGISTER, .index = NO_REGISTER};
    if (matches(word, 0xfc1fffff, 0x7c0903a6)) /* mtctr */
        return (struct step){STEP_SUM, COUNT_REGISTER, first, .index = NO_REGISTER};
    if (matches(word, D_TWINS(14))) /* addi, addis */
        return (struct step){second ? STEP_SUM : STEP_OPAQUE, first, base, NO_REGISTER,
                             .offset = origin + (immediate << 16 * bits(word, 26, 1))};
    if (matches(word, D_FORM(58)) || matches(word, D_FORM(32))) /* ld, lwa; lwz */
        return (struct step){STEP_LOAD,
                             first,
                             base,
                             NO_REGISTER,
                             .size = matches(word, DS_FORM(58, 0)) ? 8 : 4,
                             .offset = origin + (immediate & ~3ULL)};
    if (matches(word, X_FORM(341)) || matches(word, X_FORM(23)) ||
        matches(word, X_FORM(21))) /* lwax, lwzx, ldx */
        return (struct step){STEP_LOAD, first, second, third,
                             .size = matches(word, X_FORM(21)) ? 8 : 4};
    if (matches(word, X_FORM(266))) /* add */
        return (struct step){STEP_SUM, first, second, .index = third};
    if (matches(word, X_FORM(986)) ||
        (matches(word, X_FORM(444)) && first == third)) /* extsw, mr */
        return (struct step){STEP_SUM, second, first, .index = NO_REGISTER};
    if (matches(word, D_FORM(10))) /* cmpli */
        return (struct step){STEP_COMPARE, NO_REGISTER, .offset = bits(word, 0, 16)};
    if (matches(word, D_FORM(30)) || matches(word, D_FORM(21))) /* the shifts that scale an index */
        return (struct step){STEP_OPAQUE, .result = second};
    return (struct step){.kind = STEP_NOTHING};
}

enum { STORE, LOAD };

struct power_transfer {
    uint32_t mask, value;
    uint8_t direction, size;
};

/* clang-format off */
static const struct power_transfer transfers[] = {
    {D_TWINS(34), LOAD, 1},    {D_TWINS(38), STORE, 1},    {X_TWINS(87), LOAD, 1},   {X_TWINS(215), STORE, 1},
    {D_TWINS(40), LOAD, 2},    {D_TWINS(44), STORE, 2},    {X_TWINS(279), LOAD, 2},  {X_TWINS(407), STORE, 2},
    {D_TWINS(42), LOAD, 2},    {X_TWINS(343), LOAD, 2},    {DS_FORM(58, 2), LOAD, 4}, {X_TWINS(341), LOAD, 4},
    {D_TWINS(32), LOAD, 4},    {D_TWINS(36), STORE, 4},    {X_TWINS(23), LOAD, 4},   {X_TWINS(151), STORE, 4},
    {D_FORM(58), LOAD, 8},     {D_FORM(62), STORE, 8},     {X_TWINS(21), LOAD, 8},   {X_TWINS(149), STORE, 8},
    /* Floating point */
    {D_TWINS(48), LOAD, 4},    {D_TWINS(52), STORE, 4},    {X_TWINS(535), LOAD, 4},  {X_TWINS(663), STORE, 4},
    {D_TWINS(50), LOAD, 8},    {D_TWINS(54), STORE, 8},    {X_TWINS(599), LOAD, 8},  {X_TWINS(727), STORE, 8},
    {X_TWINS(855), LOAD, 4},   {X_FORM(983), STORE, 4},
    /* VSX scalars */
    {DS_FORM(57, 3), LOAD, 4}, {DS_FORM(61, 3), STORE, 4}, {X_FORM(524), LOAD, 4},   {X_FORM(652), STORE, 4},
    {DS_FORM(57, 2), LOAD, 8}, {DS_FORM(61, 2), STORE, 8}, {X_FORM(588), LOAD, 8},   {X_FORM(716), STORE, 8},
    {X_FORM(12), LOAD, 4},     {X_FORM(76), LOAD, 4},      {X_FORM(140), STORE, 4},  {X_FORM(332), LOAD, 8},
    /* Vectors, and pairs of them */
    {X_FORM(103), LOAD, 16},   {X_FORM(231), STORE, 16},   {X_FORM(268), LOAD, 16},  {X_FORM(396), STORE, 16},
    {X_FORM(780), LOAD, 16},   {X_FORM(908), STORE, 16},   {X_FORM(844), LOAD, 16},  {X_FORM(972), STORE, 16},
    {0xfc000007, 61u << 26 | 1, LOAD, 16},                 {0xfc000007, 61u << 26 | 5, STORE, 16},
    {DS_FORM(6, 0), LOAD, 32}, {DS_FORM(6, 1), STORE, 32}, {X_FORM(333), LOAD, 32},  {X_FORM(461), STORE, 32},
    {0}};

/* After a prefix of type 0, opcodes have other meanings. */
static const struct power_transfer prefixed_transfers[] = {
    {D_FORM(41), LOAD, 4},     {D_FORM(43), LOAD, 4},      {D_FORM(47), STORE, 4},
    {D_FORM(42), LOAD, 8},     {D_FORM(46), STORE, 8},     {D_FORM(57), LOAD, 8},    {D_FORM(61), STORE, 8},
    {D_TWINS(50), LOAD, 16},   {D_TWINS(54), STORE, 16},   {D_FORM(58), LOAD, 32},   {D_FORM(62), STORE, 32},
    {0}};
/* clang-format on */

static struct loop_facts float_facts(unsigned extended)
{
    enum { DIVIDE = 18, SUBTRACT = 20, ADD, SQUARE_ROOT, MULTIPLY = 25, FIRST_FUSED = 28 };
    bool divides = extended == DIVIDE || extended == SQUARE_ROOT;
    bool computes = divides || extended == SUBTRACT || extended == ADD || extended == MULTIPLY;
    return (struct loop_facts){
        .instructions = 1, .flop = extended >= FIRST_FUSED ? 2 : computes, .divisions = divides};
}

/* Two bits of a VSX opcode choose among single, double, four singles and two doubles. */
static struct loop_facts vsx_facts(uint32_t word)
{
    static const uint8_t lanes_of[] = {1, 1, 4, 2};
    unsigned extended = bits(word, 3, 8), lanes = lanes_of[bits(extended, 5, 2)];
    bool takes_root = matches(bits(word, 2, 9), 0x13f, 11);
    bool divides = matches(extended, 0x9f, 0x18) || takes_root;
    bool copies_sign = matches(extended, 0x90, 0x90);
    bool computes = extended % 8 == 0 && !copies_sign;
    unsigned flop = extended % 8 == 1 ? 2 : divides || computes;
    return (struct loop_facts){.instructions = 1,
                               .vector_bits = flop && lanes > 1 ? 128 : 0,
                               .flop = flop * lanes,
                               .divisions = divides};
}

static struct loop_facts altivec_facts(uint32_t word)
{
    bool fuses = matches(word, 0x3e, 46), adds = matches(word, 0x7bf, 10);
    return (struct loop_facts){.instructions = 1,
                               .vector_bits = 128,
                               .flop = fuses  ? 8
                                       : adds ? 4
                                              : 0};
}

static struct loop_facts facts(struct cursor bytes)
{
    uint32_t word = cursor_fixed(&bytes, 4);
    const struct power_transfer *transfer =
        matches(word, 0xff000000, PREFIXED << 26) ? prefixed_transfers : transfers;
    if (word >> 26 == PREFIXED)
        word = cursor_fixed(&bytes, 4);
    for (; transfer->mask; transfer++)
        if (matches(word, transfer->mask, transfer->value))
            return memory_facts(transfer->direction == LOAD, transfer->size,
                                transfer->size >= 16 ? 128 : 0);

    if (matches(word, D_FORM(59)) || matches(word, D_FORM(63)))
        return float_facts(bits(word, 1, 5));
    if (matches(word, D_FORM(60)))
        return vsx_facts(word);
    if (matches(word, D_FORM(4)))
        return altivec_facts(word);
    bool divides = matches(word, 0xfc0003ba, 31u << 26 | 457 << 1); /* divw, divd, signed or not */
    return (struct loop_facts){.instructions = !bytes.failed, .divisions = divides};
}

const struct isa isa_power = {
    .decode = decode,
    .step = step,
    .facts = facts,
    .call_relocation = R_PPC64_JMP_SLOT,
    .address_relocation = R_PPC64_GLOB_DAT,
    .resolver_relocation = R_PPC64_IRELATIVE,
};
