#include "struct/cfg/code.h"

#include <string.h>

#include "common/containers/sorted.h"
#include "struct/cfg/callees.h"
#include "struct/cfg/jump_tables.h"

struct cursor code_bytes_of(const struct elf_binary *binary, const struct code_region *region)
{
    struct cursor bytes = binary_bytes(binary, region->start);
    return cursor_over(bytes.at, MIN(cursor_left(&bytes), region->end - region->start));
}

struct instruction code_next(const struct elf_binary *binary, struct cursor *bytes,
                             uint64_t *address)
{
    struct instruction instruction = {.address = *address};
    binary->isa->decode(*bytes, &instruction);
    instruction.size = MIN(instruction.size, cursor_left(bytes));
    bytes->at += instruction.size;
    *address += instruction.size;
    return instruction;
}

static void decode_region(struct code *code, const struct code_region *region, size_t *capacity)
{
    uint64_t address = region->start;
    for (struct cursor bytes = code_bytes_of(code->binary, region); cursor_left(&bytes);) {
        if (code->count == *capacity) {
            *capacity += cursor_left(&bytes) / 3 + 1 + *capacity / 2;
            code->instructions = g_renew(struct instruction, code->instructions, *capacity);
        }
        code->instructions[code->count++] = code_next(code->binary, &bytes, &address);
    }
}

struct code code_decode(const struct elf_binary *binary, const struct code_region *function)
{
    struct code code = {.binary = binary};
    size_t capacity = 0;
    const struct code_region *cold =
        function->cold == NONE ? NULL : binary_region(binary, function->cold);
    if (cold && cold->start < function->start)
        decode_region(&code, cold, &capacity);
    code.entry = code.count;
    decode_region(&code, function, &capacity);
    if (cold && cold->start > function->start)
        decode_region(&code, cold, &capacity);
    return code;
}

void code_free(struct code *code)
{
    g_free(code->instructions);
    g_free(code->first_into);
    if (code->edges)
        g_array_unref(code->edges);
}

uint32_t code_at(const struct code *code, uint64_t address)
{
    size_t after =
        count_below(code->instructions, code->count, sizeof *code->instructions, address + 1);
    if (after == 0)
        return NONE;
    const struct instruction *instruction = &code->instructions[after - 1];
    return address - instruction->address < instruction->size ? after - 1 : NONE;
}

static bool is_filler(const struct instruction *instruction)
{
    return instruction->flow == FLOW_PADDING || instruction->flow == FLOW_TRAP;
}

bool code_is_padding(const struct code *code)
{
    for (uint32_t i = 0; i < code->count; i++)
        if (!is_filler(&code->instructions[i]))
            return false;
    return true;
}

bool code_continues(const struct code *code, uint32_t index)
{
    const struct instruction *instruction = &code->instructions[index];
    return index + 1 < code->count && falls_through(instruction) &&
           instruction[1].address == instruction->address + instruction->size;
}

void code_add_edge(struct code *code, uint32_t from, uint32_t to)
{
    uint32_t latest = code->first_into[to];
    if (latest != NONE && code_edge(code, latest)->from == from)
        return;
    struct code_edge edge = {from, to, latest};
    code->first_into[to] = code->edges->len;
    g_array_append_val(code->edges, edge);
}

static bool jumps_directly(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static bool can_go_back(const struct code *code)
{
    for (uint32_t i = 0; i < code->count; i++) {
        const struct instruction *instruction = &code->instructions[i];
        if (instruction->flow == FLOW_COMPUTED_JUMP ||
            (jumps_directly(instruction) && instruction->target <= instruction->address &&
             instruction->target >= code->instructions[0].address))
            return true;
    }
    return false;
}

static void connect_hub(struct code *code)
{
    bool reached = false;
    for (uint32_t i = 0; i < code->count; i++) {
        reached |= i == code->entry || code->first_into[i] != NONE;
        if (!reached && !is_filler(&code->instructions[i])) {
            code_add_edge(code, code->count, i);
            reached = true;
        }
        reached &= code_continues(code, i);
    }
}

bool code_connect(struct code *code)
{
    if (code->entry == code->count || !can_go_back(code))
        return false;
    code->edges = ARRAY_OF(struct code_edge);
    code->first_into = g_new(uint32_t, code->count + 1);
    memset(code->first_into, 0xff, (code->count + 1) * sizeof(uint32_t));

    for (uint32_t i = 0; i < code->count; i++) {
        struct instruction *instruction = &code->instructions[i];
        /* A jump out of the function is a tail call. */
        uint32_t to = jumps_directly(instruction) ? code_at(code, instruction->target) : NONE;
        if (to != NONE)
            code_add_edge(code, i, to);
        if (instruction->flow == FLOW_CALL && !callee_returns(code->binary, instruction->target))
            instruction->flow = FLOW_FATAL_CALL;
    }
    jump_tables_connect(code);
    if (code->first_into[code->count] != NONE)
        connect_hub(code);
    return true;
}
