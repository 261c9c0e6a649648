#ifdef __x86_64__

#include "collector/call_number_x86_64.h"

#include <string.h>

#include "collector/memory.h"

/* As instructions number them. */
enum { RAX = 0, RCX = 1, RSP = 4, RBP = 5, R11 = 11, REGISTERS = 16, NO_REGISTER = -1 };
enum { WINDOW = 64, LONGEST_INSTRUCTION = 15, MAX_CALL_NUMBER = 1023, JUMP_RANGE = 256 };

struct instruction {
    uint64_t address;
    enum { SETS_UNKNOWN, SETS_CONSTANT, COPIES, LOADS, PUSHES } effect;
    int target; /* the register that it changes */
    int source; /* the register that it copies, or to which a load's address is relative */
    int32_t constant;
};

/* The instructions that lead up to some address. */
struct sequence {
    struct instruction list[WINDOW / 2];
    int count;
};

static int32_t read_int32(const uint8_t *bytes)
{
    int32_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

struct operands {
    int reg, rm; /* `rm` is NO_REGISTER for an operand in memory */
    int base;    /* of that, if its address is a register plus `offset` */
    int32_t offset;
    int size; /* in bytes */
};

static struct operands read_operands(const uint8_t *code, uint8_t rex)
{
    int mode = code[0] >> 6, low = code[0] & 7, size = 1, extension = (rex & 1) << 3;
    struct operands operands = {(code[0] >> 3 & 7) | (rex & 4) << 1, NO_REGISTER, NO_REGISTER, 0,
                                1};
    if (mode == 3) {
        operands.rm = low | extension;
        return operands;
    }
    bool has_index = low == RSP && ((code[1] >> 3 & 7) != RSP || rex & 2);
    low = low == RSP ? code[size++] & 7 : low;
    bool has_no_base = mode == 0 && low == RBP;
    operands.base = has_index || has_no_base ? NO_REGISTER : low | extension;
    operands.offset = mode == 1 ? (int8_t)code[size] : mode == 2 ? read_int32(code + size) : 0;
    operands.size = size + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
    return operands;
}

static int decode_with_operands(const uint8_t *code, uint8_t rex, struct instruction *out)
{
    struct operands operands = read_operands(code + 1, rex);
    int size = 1 + operands.size, extension = operands.reg & 7;
    switch (*code) {
    case 0x89: /* mov to r/m */
        *out = (struct instruction){0, COPIES, operands.rm, operands.reg, 0};
        return size;
    case 0x8b: /* mov and movsxd from r/m */
    case 0x63:
        *out = operands.rm != NO_REGISTER
                   ? (struct instruction){0, COPIES, operands.reg, operands.rm, 0}
                   : (struct instruction){0, LOADS, operands.reg, operands.base, operands.offset};
        return size;
    case 0x31: /* xor */
    case 0x33:
        out->target = *code == 0x31 ? operands.rm : operands.reg;
        out->effect = operands.rm == operands.reg ? SETS_CONSTANT : SETS_UNKNOWN;
        return size;
    case 0x01: /* add and sub to r/m */
    case 0x29:
        out->target = operands.rm;
        return size;
    case 0x8d: /* lea */
        out->target = operands.reg;
        return size;
    case 0x39: /* cmp and test */
    case 0x85:
        return size;
    case 0xc7: /* mov of a constant */
        *out = (struct instruction){0, SETS_CONSTANT, operands.rm, 0, read_int32(code + size)};
        return extension == 0 ? size + 4 : 0;
    case 0x80: /* arithmetic with a constant, of which 7 is cmp */
    case 0x81:
    case 0x83:
        out->target = extension == 7 ? NO_REGISTER : operands.rm;
        return *code == 0x80 && extension != 7 ? 0 : size + (*code == 0x81 ? 4 : 1);
    case 0xff:
        *out = (struct instruction){0, PUSHES, RSP, 0, 0};
        return extension == 6 ? size : 0;
    default:
        return 0;
    }
}

/* Knows the few instructions with which compilers set up a call. Returns the size, or 0. */
static int decode(const uint8_t *code, struct instruction *out)
{
    static const uint8_t END_BRANCH[] = {0xf3, 0x0f, 0x1e, 0xfa};
    *out = (struct instruction){.target = NO_REGISTER};
    if (memcmp(code, END_BRANCH, sizeof END_BRANCH) == 0)
        return sizeof END_BRANCH;
    const uint8_t *start = code;
    code += code[0] == 0x66 && (code[1] == 0x90 || code[1] == 0x0f);
    uint8_t rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
    int size = 0;
    if ((*code & 0xf8) == 0xb8) {
        *out = (struct instruction){0, SETS_CONSTANT, (*code & 7) | (rex & 1) << 3, 0,
                                    read_int32(code + 1)};
        size = rex & 8 ? 9 : 5;
    } else if ((*code & 0xf8) == 0x50 || *code == 0x6a) {
        *out = (struct instruction){0, PUSHES, RSP, 0, 0};
        size = *code == 0x6a ? 2 : 1;
    } else if (*code == 0x90 && !rex) {
        size = 1;
    } else if ((*code & 0xf0) == 0x70 || *code == 0xa8 || *code == 0xa9) {
        size = *code == 0xa9 ? 5 : 2; /* a conditional jump, or a test of rax */
    } else if (*code == 0x0f && (code[1] & 0xf0) == 0x80) {
        size = 6;
    } else if (*code == 0x0f) {
        /* A long nop, or a vector register's load, store or clearing. */
        if (code[1] && strchr("\x1f\x10\x11\x28\x29\x57\x6f\x7f\xef", code[1]))
            size = 2 + read_operands(code + 2, rex).size;
    } else {
        size = decode_with_operands(code, rex, out);
    }
    return size ? size + (int)(code - start) : 0;
}

/* Instructions cannot be read backwards. But a reading that starts in the middle of one soon falls
 * into step with the true ones, so the longest that ends exactly at `end` is taken. */
static void read_sequence(struct memory *memory, uint64_t end, struct sequence *sequence)
{
    uint8_t code[WINDOW + LONGEST_INSTRUCTION] = {0};
    int first = 0;
    while (first < WINDOW &&
           !memory_read(memory, end - WINDOW + first, code + first, WINDOW - first))
        first++;
    for (; first < WINDOW; first++) {
        int at = first, size = 1;
        for (sequence->count = 0; at < WINDOW && size && sequence->count < WINDOW / 2; at += size) {
            struct instruction *instruction = &sequence->list[sequence->count++];
            size = decode(code + at, instruction);
            instruction->address = end - WINDOW + at;
        }
        if (at == WINDOW)
            return;
    }
    sequence->count = 0;
}

/* A compiler may let two calls share one `syscall`, by a jump past the instruction that sets the
 * number. Looks for such a jump into (after, last], soon after another number has been set. */
static bool is_entered_by_a_jump(struct memory *memory, uint64_t after, uint64_t last)
{
    enum { SETTING_RANGE = 24 };
    uint8_t code[SETTING_RANGE + 8];
    for (uint64_t at = last - JUMP_RANGE; at < last + JUMP_RANGE; at++) {
        const uint8_t *jump = code + SETTING_RANGE;
        if ((at >= after && at <= last) ||
            !memory_read(memory, at - SETTING_RANGE, code, sizeof code))
            continue;
        uint64_t target = *jump == 0xeb || (*jump & 0xf0) == 0x70 ? at + 2 + (int8_t)jump[1]
                          : *jump == 0xe9                         ? at + 5 + read_int32(jump + 1)
                                                                  : 0;
        for (const uint8_t *set = code; target > after && target <= last && set < jump; set++)
            if ((*set == 0xb8 && (uint32_t)read_int32(set + 1) <= MAX_CALL_NUMBER) ||
                (*set == 0x31 && set[1] == 0xc0))
                return true;
    }
    return false;
}

/* Follows a value back through the instructions, from register to register. */
struct trace {
    struct memory memory;
    uint64_t registers[REGISTERS];
    uint32_t changed; /* a bit for each register that is no longer as `registers` has it */
    int wanted;
    long value;
};

enum outcome { FOUND, LOST, EARLIER };

static enum outcome take_load(struct trace *trace, const struct instruction *load)
{
    int32_t value;
    /* Only the stack is sure to have stayed as it was during the call. */
    if ((load->source != RSP && load->source != RBP) || trace->changed >> load->source & 1 ||
        !memory_read(&trace->memory, trace->registers[load->source] + load->constant, &value,
                     sizeof value))
        return LOST;
    trace->value = value;
    return FOUND;
}

/* Stops at the instruction at `first`, if that is in the sequence. */
static enum outcome follow(struct trace *trace, const struct sequence *sequence, uint64_t end,
                           uint64_t first)
{
    for (int i = sequence->count - 1; i >= 0; i--) {
        const struct instruction *at = &sequence->list[i];
        if (at->effect == PUSHES)
            trace->registers[RSP] += sizeof(uint64_t);
        else if (at->target != NO_REGISTER)
            trace->changed |= 1U << at->target;
        if (at->target == trace->wanted) {
            if (at->effect == SETS_UNKNOWN ||
                is_entered_by_a_jump(&trace->memory, at->address, end))
                return LOST;
            if (at->effect == LOADS)
                return take_load(trace, at);
            trace->wanted = at->source;
            trace->value = at->effect == COPIES ? (int)trace->registers[at->source] : at->constant;
            if (at->effect != COPIES || !(trace->changed >> at->source & 1))
                return FOUND;
        }
        if (at->address == first)
            return EARLIER;
    }
    return LOST;
}

/* If the word at the stack pointer is the return address of a direct call: that call and its
 * target. A function that only makes the system call often gets the number as an argument. */
static uint64_t find_caller(struct memory *memory, uint64_t sp, uint64_t *target)
{
    uint64_t return_address;
    uint8_t call[5];
    if (!memory_word(memory, sp, &return_address) ||
        !memory_read(memory, return_address - sizeof call, call, sizeof call) || *call != 0xe8)
        return 0;
    *target = return_address + read_int32(call + 1);
    return return_address - sizeof call;
}

bool call_number_before(const ucontext_t *context, long *number)
{
    static const uint8_t PLACES[REGISTERS] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                              REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15};
    struct trace trace = {.changed = 1 << RAX | 1 << RCX | 1 << R11, .wanted = RAX};
    for (int i = 0; i < REGISTERS; i++)
        trace.registers[i] = context->uc_mcontext.gregs[PLACES[i]];
    uint64_t end = context->uc_mcontext.gregs[REG_RIP] - 2, entry = 0;
    uint64_t caller = find_caller(&trace.memory, trace.registers[RSP], &entry);

    struct sequence sequence;
    read_sequence(&trace.memory, end, &sequence);
    enum outcome outcome = follow(&trace, &sequence, end, entry);
    if (outcome == EARLIER) {
        trace.registers[RSP] += sizeof(uint64_t);
        read_sequence(&trace.memory, caller, &sequence);
        outcome = follow(&trace, &sequence, caller, 0);
    }
    *number = trace.value;
    return outcome == FOUND && *number >= 0 && *number <= MAX_CALL_NUMBER;
}

#endif
