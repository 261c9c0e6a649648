#ifdef __x86_64__

#include "collector/restart/instruction_x86_64.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, NONE = X86_NO_REGISTER };

enum { ALWAYS = -1, IF_NOT_ZERO = 5 }; /* conditions of a jump */

static const struct x86_instruction UNKNOWN = {.target = NONE};

static int32_t read_int32(const uint8_t *bytes)
{
    int32_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

/* What a ModRM byte and its successors say. */
struct operands {
    int reg, rm; /* `rm` is NONE for an operand in memory */
    int base;    /* of that, if its address is a register plus `offset` */
    int32_t offset;
    int size;
};

static struct operands read_operands(const uint8_t *code, uint8_t rex)
{
    int mode = code[0] >> 6, low = code[0] & 7, size = 1, high = rex & REX_B ? 8 : 0;
    struct operands operands = {(code[0] >> 3 & 7) | (rex & REX_R ? 8 : 0), NONE, NONE, 0, 1};
    if (mode == 3) {
        operands.rm = low | high;
        return operands;
    }
    bool has_index = low == X86_RSP && ((code[1] >> 3 & 7) != X86_RSP || rex & REX_X);
    low = low == X86_RSP ? code[size++] & 7 : low;
    bool has_no_base = mode == 0 && low == X86_RBP;
    operands.base = has_index || has_no_base ? NONE : low | high;
    operands.offset = mode == 1 ? (int8_t)code[size] : mode == 2 ? read_int32(code + size) : 0;
    operands.size = size + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
    return operands;
}

static struct x86_instruction computes(int target, int size)
{
    return (struct x86_instruction){X86_COMPUTES, target, .size = size};
}

static struct x86_instruction jumps(int32_t distance, int size, int condition)
{
    return (struct x86_instruction){
        X86_JUMPS, NONE, NONE, distance, size, condition != ALWAYS, condition == IF_NOT_ZERO};
}

static bool is_between(uint8_t opcode, uint8_t first, uint8_t last)
{
    return opcode >= first && opcode <= last;
}

/* The opcodes that follow 0f, or a VEX prefix that stands for it. */
static struct x86_instruction decode_second_map(const uint8_t *code, uint8_t rex, bool is_vex)
{
    uint8_t opcode = *code;
    struct operands operands = read_operands(code + 1, rex);
    int size =
        1 + operands.size + (is_between(opcode, 0x70, 0x73) || is_between(opcode, 0xc2, 0xc6));
    if (opcode == 0x77) /* vzeroupper */
        return computes(NONE, 1);
    if (opcode == 0x7e) /* movd from a vector register */
        return computes(operands.rm, size);
    if (opcode == 0x2c || opcode == 0x2d || opcode == 0x50 || opcode == 0xc5 || opcode == 0xd7)
        return computes(operands.reg, size); /* from a vector register to a general one */
    if (is_between(opcode, 0x10, 0x1f) || is_between(opcode, 0x28, 0x2f) ||
        is_between(opcode, 0x51, 0x76) || opcode == 0x7f || opcode == 0xc2 || opcode == 0xc6 ||
        is_between(opcode, 0xd0, 0xfe))
        return computes(NONE, size); /* on vector registers, or a long nop or endbr64 */
    if (is_vex)
        return UNKNOWN;
    if (is_between(opcode, 0x80, 0x8f))
        return jumps(read_int32(code + 1), 5, opcode & 15);
    if (is_between(opcode, 0x40, 0x4f) || opcode == 0xaf || (opcode & 0xf6) == 0xb6)
        return computes(operands.reg, size); /* cmov, imul, movzx and movsx */
    return UNKNOWN;
}

/* `code` is at the first of a VEX prefix's two or three bytes. */
static struct x86_instruction decode_vex(const uint8_t *code)
{
    int prefix_size = *code == 0xc5 ? 2 : 3, map = *code == 0xc5 ? 1 : code[1] & 31;
    uint8_t rex = (uint8_t)~code[1] >> 5 & (*code == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
    code += prefix_size;
    struct x86_instruction instruction = UNKNOWN;
    if (map == 1)
        instruction = decode_second_map(code, rex, true);
    else if (map == 2 && *code < 0xf0) /* such as broadcasts and fused multiply-adds */
        instruction = computes(NONE, 1 + read_operands(code + 1, rex).size);
    instruction.size += instruction.size ? prefix_size : 0;
    return instruction;
}

static struct x86_instruction decode_with_operands(const uint8_t *code, uint8_t rex)
{
    enum { COMPARE = 7, PUSH = 6 };
    struct operands operands = read_operands(code + 1, rex);
    int size = 1 + operands.size, operation = operands.reg & 7, opcode = *code;
    if ((opcode == 0x31 || opcode == 0x33) && operands.rm == operands.reg)
        return (struct x86_instruction){X86_SETS, operands.reg, .size = size};
    if (opcode < 0x40 && (opcode & 5) == 1) /* add, or, adc, sbb, and, sub, xor and cmp */
        return computes(opcode >> 3 == COMPARE ? NONE
                        : opcode & 2           ? operands.reg
                                               : operands.rm,
                        size);
    switch (opcode) {
    case 0x89:
        return (struct x86_instruction){X86_COPIES, operands.rm, operands.reg, .size = size};
    case 0x8b:
    case 0x63:
        if (operands.rm != NONE)
            return (struct x86_instruction){X86_COPIES, operands.reg, operands.rm, .size = size};
        return (struct x86_instruction){X86_LOADS, operands.reg, operands.base, operands.offset,
                                        .size = size};
    case 0xc7:
        return operation ? UNKNOWN
                         : (struct x86_instruction){X86_SETS, operands.rm, NONE,
                                                    read_int32(code + size), .size = size + 4};
    case 0x88: /* a byte's store, from a register or a constant */
    case 0xc6:
        return operands.rm == NONE ? computes(NONE, size + (opcode == 0xc6)) : UNKNOWN;
    case 0x8d: /* lea, and imul by a constant */
    case 0x69:
    case 0x6b:
        return computes(operands.reg, size + (opcode == 0x69 ? 4 : opcode == 0x6b));
    case 0x85: /* test */
        if (operands.rm == operands.reg)
            return (struct x86_instruction){X86_TESTS, NONE, operands.reg, .size = size};
        return computes(NONE, size);
    case 0x84:
        return computes(NONE, size);
    case 0xf6:
        return operation ? UNKNOWN : computes(NONE, size + 1);
    case 0x80:
        return operation == COMPARE ? computes(NONE, size + 1) : UNKNOWN;
    case 0x81: /* arithmetic with a constant */
    case 0x83:
        return computes(operation == COMPARE ? NONE : operands.rm, size + (opcode == 0x81 ? 4 : 1));
    case 0xc1: /* shifts */
    case 0xd1:
        return computes(operands.rm, size + (opcode == 0xc1));
    case 0xff:
        if (operation == PUSH)
            return (struct x86_instruction){X86_PUSHES, X86_RSP, .size = size};
        return operation < 2 ? computes(operands.rm, size) : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

static struct x86_instruction decode_first_map(const uint8_t *code, uint8_t rex)
{
    uint8_t opcode = *code;
    if (is_between(opcode, 0xb8, 0xbf))
        return (struct x86_instruction){X86_SETS, (opcode & 7) | (rex & REX_B ? 8 : 0), NONE,
                                        read_int32(code + 1), .size = rex & REX_W ? 9 : 5};
    if (is_between(opcode, 0x50, 0x57) || opcode == 0x6a || opcode == 0x68)
        return (struct x86_instruction){X86_PUSHES, X86_RSP,
                                        .size = opcode == 0x68 ? 5 : 1 + (opcode == 0x6a)};
    if (is_between(opcode, 0x70, 0x7f) || opcode == 0xeb)
        return jumps((int8_t)code[1], 2, opcode == 0xeb ? ALWAYS : opcode & 15);
    if (opcode == 0xe9)
        return jumps(read_int32(code + 1), 5, ALWAYS);
    if ((opcode == 0x90 && !rex) || (opcode == 0x98 && rex & REX_W)) /* cltq leaves eax as it is */
        return computes(NONE, 1);
    if (opcode == 0xa8 || opcode == 0xa9 || opcode == 0x3d) /* a test or comparison of rax */
        return computes(NONE, opcode == 0xa8 ? 2 : 5);
    return decode_with_operands(code, rex);
}

struct x86_instruction x86_decode(const uint8_t *code)
{
    if (*code == 0xc4 || *code == 0xc5)
        return decode_vex(code);
    const uint8_t *start = code;
    bool has_vector_prefix = *code == 0x66 || *code == 0xf2 || *code == 0xf3;
    code += has_vector_prefix;
    code += *code == 0x2e || *code == 0x64; /* a long nop's segment, or thread-local storage */
    bool is_thread_local = code > start && code[-1] == 0x64;
    uint8_t rex = (*code & 0xf0) == 0x40 ? *code++ : 0;

    struct x86_instruction instruction = UNKNOWN;
    if (*code == 0x0f)
        instruction = decode_second_map(++code, rex, false);
    else if (!has_vector_prefix || *code == 0x90)
        instruction = decode_first_map(code, rex);
    if (is_thread_local && instruction.effect == X86_LOADS)
        instruction.effect = X86_COMPUTES;
    instruction.size += instruction.size ? (int)(code - start) : 0;
    return instruction;
}

#endif
