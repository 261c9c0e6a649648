#ifdef __x86_64__

#include "collector/restart/call_number_x86_64.h"

#include "collector/base/safe_read.h"
#include "collector/restart/instruction_x86_64.h"

enum { WINDOW = 96, MAX_INSTRUCTIONS = 40, MAX_CALL_NUMBER = 1023, JUMP_RANGE = 256 };

/* The instructions that lead up to some address. */
struct sequence {
    struct x86_instruction list[MAX_INSTRUCTIONS];
    uint64_t addresses[MAX_INSTRUCTIONS];
    int count;
};

/* Fills in what can be read of the code from `start`, and leaves zeros for the rest. */
static void read_code(struct safe_reader *memory, uint64_t start, uint8_t *code, size_t size)
{
    size_t first_part = PROBE_STEP - start % PROBE_STEP;
    if (!safe_read(memory, start, code, size) && first_part < size &&
        !safe_read(memory, start, code, first_part))
        safe_read(memory, start + first_part, code + first_part, size - first_part);
}

static bool falls_through(const struct x86_instruction *instruction)
{
    return instruction->size && (instruction->effect != X86_JUMPS || instruction->is_conditional);
}

/* Instructions cannot be read backwards. But a reading that starts in the middle of one soon falls
 * into step with the true ones, so the longest that ends exactly at `end` is taken. */
static void read_sequence(struct safe_reader *memory, uint64_t end, struct sequence *sequence)
{
    uint8_t code[WINDOW + X86_MAX_INSTRUCTION_SIZE] = {0};
    read_code(memory, end - WINDOW, code, WINDOW);
    for (int first = 0; first < WINDOW; first++) {
        int at = first, count = 0;
        while (at < WINDOW && count < MAX_INSTRUCTIONS) {
            sequence->addresses[count] = end - WINDOW + at;
            sequence->list[count] = x86_decode(code + at);
            if (!falls_through(&sequence->list[count]))
                break;
            at += sequence->list[count++].size;
        }
        sequence->count = count;
        if (at == WINDOW)
            return;
    }
    sequence->count = 0;
}

/* A compiler may let two calls share one `syscall`: the other sets the register to its own number,
 * and jumps to somewhere after the instruction at `setter`, up to `last`. */
static bool is_entered_by_a_jump(struct safe_reader *memory, uint64_t setter, uint64_t last,
                                 int target)
{
    enum { SIZE = 2 * JUMP_RANGE };
    uint8_t code[SIZE + X86_MAX_INSTRUCTION_SIZE] = {0};
    uint64_t start = last - JUMP_RANGE;
    read_code(memory, start, code, SIZE);
    for (int first = 0; first < SIZE; first++) {
        struct x86_instruction step = x86_decode(code + first);
        if (step.effect != X86_SETS || step.target != target ||
            (uint32_t)step.constant > MAX_CALL_NUMBER || start + first - setter <= last - setter)
            continue;
        for (int at = first; falls_through(&step) && (at += step.size) < SIZE;) {
            step = x86_decode(code + at);
            uint64_t destination = start + at + step.size + step.constant;
            if (step.target == target)
                break;
            if (step.effect == X86_JUMPS && destination > setter && destination <= last)
                return true;
        }
    }
    return false;
}

/* Follows a value back through the instructions, from register to register. */
struct trace {
    struct safe_reader memory;
    uint64_t registers[X86_REGISTERS];
    uint32_t changed; /* a bit for each register that is no longer as `registers` has it */
    int wanted;
    long value;
};

enum outcome { FOUND, LOST, EARLIER };

static enum outcome take_load(struct trace *trace, const struct x86_instruction *load)
{
    int32_t value;
    /* Only the stack is sure to have stayed as it was during the call. */
    if ((load->source != X86_RSP && load->source != X86_RBP) ||
        trace->changed >> load->source & 1 ||
        !safe_read(&trace->memory, trace->registers[load->source] + load->constant, &value,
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
        const struct x86_instruction *at = &sequence->list[i];
        /* Where a jump has left only zero, a compiler does not set it again. */
        if (at->is_if_not_zero && i && at[-1].effect == X86_TESTS &&
            at[-1].source == trace->wanted) {
            trace->value = 0;
            return is_entered_by_a_jump(&trace->memory, sequence->addresses[i], end, trace->wanted)
                       ? LOST
                       : FOUND;
        }
        if (at->effect == X86_PUSHES)
            trace->registers[X86_RSP] += sizeof(uint64_t);
        else if (at->target != X86_NO_REGISTER)
            trace->changed |= 1U << at->target;
        if (at->target == trace->wanted) {
            if (at->effect == X86_COMPUTES ||
                is_entered_by_a_jump(&trace->memory, sequence->addresses[i], end, at->target))
                return LOST;
            if (at->effect == X86_LOADS)
                return take_load(trace, at);
            trace->wanted = at->source;
            trace->value =
                at->effect == X86_COPIES ? (int)trace->registers[at->source] : at->constant;
            if (at->effect != X86_COPIES || !(trace->changed >> at->source & 1))
                return FOUND;
        }
        if (sequence->addresses[i] == first)
            return EARLIER;
    }
    return LOST;
}

/* If the word at the stack pointer is the return address of a direct call: that call and its
 * target. A function that only makes the system call often gets the number as an argument. */
static uint64_t find_caller(struct safe_reader *memory, uint64_t sp, uint64_t *target)
{
    uint64_t return_address;
    struct __attribute__((packed)) {
        uint8_t opcode;
        int32_t distance;
    } call;
    if (!safe_read_word(memory, sp, &return_address) ||
        !safe_read(memory, return_address - sizeof call, &call, sizeof call) || call.opcode != 0xe8)
        return 0;
    *target = return_address + call.distance;
    return return_address - sizeof call;
}

bool call_number_before(const ucontext_t *context, long *number)
{
    static const uint8_t PLACES[X86_REGISTERS] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    struct trace trace = {.changed = 1 << X86_RAX | 1 << X86_RCX | 1 << X86_R11, .wanted = X86_RAX};
    for (int i = 0; i < X86_REGISTERS; i++)
        trace.registers[i] = context->uc_mcontext.gregs[PLACES[i]];
    uint64_t end = context->uc_mcontext.gregs[REG_RIP] - 2, entry = 0;
    uint64_t caller = find_caller(&trace.memory, trace.registers[X86_RSP], &entry);

    struct sequence sequence;
    read_sequence(&trace.memory, end, &sequence);
    enum outcome outcome = follow(&trace, &sequence, end, entry);
    if (outcome == EARLIER) {
        trace.registers[X86_RSP] += sizeof(uint64_t);
        read_sequence(&trace.memory, caller, &sequence);
        outcome = follow(&trace, &sequence, caller, 0);
    }
    *number = trace.value;
    return outcome == FOUND && *number >= 0 && *number <= MAX_CALL_NUMBER;
}

#endif
