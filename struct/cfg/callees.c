#include "struct/cfg/callees.h"

#include <string.h>

#include "struct/cfg/jump_tables.h"

enum { MAX_STUB = 6 };
enum { NOT_KNOWN_YET, RETURNS, NEVER_RETURNS };

const struct got_slot *callee_stub_slot(const struct elf_binary *binary, uint64_t address)
{
    struct instruction instructions[MAX_STUB];
    struct code stub = {.binary = binary, .instructions = instructions};
    struct cursor bytes = binary_bytes(binary, address);
    while (stub.count < MAX_STUB && cursor_left(&bytes)) {
        instructions[stub.count++] = code_next(binary, &bytes, &address);
        enum control_flow flow = instructions[stub.count - 1].flow;
        if (flow == FLOW_COMPUTED_JUMP)
            return binary_slot_at(binary, jump_table_slot(&stub, stub.count - 1));
        if (flow > FLOW_PADDING)
            break;
    }
    return NULL;
}

/* Functions of the C, C++ and Fortran runtimes, whose code is in another binary. */
static bool is_fatal(const char *symbol)
{
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "thrd_exit",
                                        "err",
                                        "errx",
                                        "verr",
                                        "verrx",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__assert_fail",
                                        "__assert_perror_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "__fortify_fail",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "__cxa_call_unexpected",
                                        "__cxa_throw_bad_array_new_length",
                                        "_ZSt9terminatev",
                                        "_gfortran_runtime_error",
                                        "_gfortran_runtime_error_at",
                                        "_gfortran_os_error",
                                        "_gfortran_os_error_at",
                                        "_gfortran_stop_numeric",
                                        "_gfortran_stop_string",
                                        "_gfortran_error_stop_numeric",
                                        "_gfortran_error_stop_string",
                                        "_gfortran_abort",
                                        "_gfortran_exit_i4",
                                        NULL};
    if (g_str_has_prefix(symbol, "_ZSt") || g_str_has_prefix(symbol, "_ZNSt"))
        if (strstr(symbol, "__throw_") || strstr(symbol, "rethrow_exception") ||
            strstr(symbol, "assert_fail"))
            return true;
    return g_strv_contains(names, symbol);
}

static bool target_returns(const struct elf_binary *binary, uint64_t target, unsigned depth);

static bool region_returns(const struct elf_binary *binary, const struct code_region *region,
                           unsigned depth)
{
    uint64_t address = region->start;
    bool runs_off_the_end = true, has_trapped = false;
    for (struct cursor bytes = code_bytes_of(binary, region); cursor_left(&bytes);) {
        struct instruction instruction = code_next(binary, &bytes, &address);
        enum control_flow flow = instruction.flow;
        if (flow == FLOW_RETURN || flow == FLOW_RETURN_IF || flow == FLOW_COMPUTED_JUMP)
            return true;
        bool leaves = (flow == FLOW_JUMP || flow == FLOW_BRANCH) &&
                      (instruction.target < region->start || instruction.target >= region->end);
        if (leaves && target_returns(binary, instruction.target, depth + 1))
            return true;
        has_trapped |= flow == FLOW_TRAP; /* data can follow */
        if (flow != FLOW_PADDING)
            runs_off_the_end = falls_through(&instruction) && flow != FLOW_CALL && !has_trapped;
    }
    return runs_off_the_end;
}

static bool slot_returns(const struct elf_binary *binary, const struct got_slot *slot,
                         unsigned depth)
{
    if (!slot || !slot->symbol)
        return true;
    return !is_fatal(slot->symbol) &&
           (!slot->definition || target_returns(binary, slot->definition, depth + 1));
}

static bool target_returns(const struct elf_binary *binary, uint64_t target, unsigned depth)
{
    if (depth > TAIL_CALL_DEPTH)
        return true;
    uint32_t index = binary_region_at(binary, target);
    if (index == NONE)
        return slot_returns(binary, binary_slot_at(binary, target), depth);
    struct code_region *region = binary_region(binary, index);
    if (region->symbol && is_fatal(region->symbol))
        return false;
    const struct got_slot *slot =
        region->is_stub || !region->symbol ? callee_stub_slot(binary, target) : NULL;
    if (slot)
        return slot_returns(binary, slot, depth);
    if (region->code_returns[depth] == NOT_KNOWN_YET)
        region->code_returns[depth] =
            region->is_gap || region_returns(binary, region, depth) ? RETURNS : NEVER_RETURNS;
    return region->code_returns[depth] == RETURNS;
}

bool callee_returns(const struct elf_binary *binary, uint64_t target)
{
    uint32_t index = target ? binary_region_at(binary, target) : NONE;
    struct code_region *region = index == NONE ? NULL : binary_region(binary, index);
    /* On POWER a call skips the first instructions of a function in the same binary. */
    if (!region || (region->start != target && (!region->symbol || region->is_stub)))
        return !target || target_returns(binary, target, 0);
    if (region->call_returns == NOT_KNOWN_YET)
        region->call_returns = target_returns(binary, target, 0) ? RETURNS : NEVER_RETURNS;
    return region->call_returns == RETURNS;
}
