/* An entry's instructions build a table with a row for each address and a column for each register.
 * We build the one row that is asked for, and of it only the columns that a walk needs. */
#include "collector/unwind/cfi.h"

#include <dwarf.h>

#include "collector/unwind/cfi_entry.h"
#include "collector/unwind/cfi_expression.h"

/* Compilers do not nest DW_CFA_remember_state at all. */
enum { MAX_REMEMBERED_ROWS = 8 };

/* The instructions of AArch64 that tell whether the return address is signed. The walk strips a
 * signature from every return address, so they change nothing here. Older dwarf.h lacks them. */
enum { CFA_NEGATE_RA_STATE_WITH_PC = 0x2c, CFA_NEGATE_RA_STATE = 0x2d };

enum { COLUMN_RETURN, COLUMN_SP, COLUMN_KEPT, COLUMN_COUNT = COLUMN_KEPT + KEPT_REGISTER_COUNT };

/* Where the caller's value of a register is. An expression's operand is the address of its size. */
struct location {
    enum location_kind {
        SAME_VALUE,
        UNDEFINED,
        IN_REGISTER,
        AT_CFA_OFFSET,
        IS_CFA_OFFSET,
        AT_EXPRESSION,
        IS_EXPRESSION,
    } kind;
    uint64_t operand;
};

/* The canonical frame address (CFA) is given by the expression or, if that is 0, the other two. */
struct row {
    uint64_t cfa_register, cfa_offset, cfa_expression;
    struct location columns[COLUMN_COUNT];
};

struct interpreter {
    const struct cfi_entry *entry;
    struct cfi_reader code;
    uint64_t address;                 /* at which `row` starts to apply */
    uint64_t registers[COLUMN_COUNT]; /* DWARF's number for each column */
    struct row row, initial_row, remembered[MAX_REMEMBERED_ROWS];
    unsigned remembered_count;
};

static void set_location(struct interpreter *interpreter, uint64_t number, enum location_kind kind,
                         uint64_t operand)
{
    for (int i = 0; i < COLUMN_COUNT; i++)
        if (interpreter->registers[i] == number)
            interpreter->row.columns[i] = (struct location){kind, operand};
}

static void restore_location(struct interpreter *interpreter, uint64_t number)
{
    for (int i = 0; i < COLUMN_COUNT; i++)
        if (interpreter->registers[i] == number)
            interpreter->row.columns[i] = interpreter->initial_row.columns[i];
}

/* Returns the address of the expression's size. */
static uint64_t skip_expression(struct cfi_reader *code)
{
    uint64_t start = code->at;
    cfi_read_block(code, cfi_read_uleb128(code));
    return start;
}

/* Runs an instruction whose first operand is the register that it describes. */
static bool describe_register(struct interpreter *interpreter, uint8_t instruction, uint64_t number)
{
    struct cfi_reader *code = &interpreter->code;
    uint64_t factor = interpreter->entry->data_alignment;
    switch (instruction) {
    case DW_CFA_same_value:
        set_location(interpreter, number, SAME_VALUE, 0);
        return true;
    case DW_CFA_undefined:
        set_location(interpreter, number, UNDEFINED, 0);
        return true;
    case DW_CFA_register:
        set_location(interpreter, number, IN_REGISTER, cfi_read_uleb128(code));
        return true;
    case DW_CFA_offset_extended:
        set_location(interpreter, number, AT_CFA_OFFSET, cfi_read_uleb128(code) * factor);
        return true;
    case DW_CFA_offset_extended_sf:
        set_location(interpreter, number, AT_CFA_OFFSET, cfi_read_sleb128(code) * factor);
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        set_location(interpreter, number, AT_CFA_OFFSET, -cfi_read_uleb128(code) * factor);
        return true;
    case DW_CFA_val_offset:
        set_location(interpreter, number, IS_CFA_OFFSET, cfi_read_uleb128(code) * factor);
        return true;
    case DW_CFA_val_offset_sf:
        set_location(interpreter, number, IS_CFA_OFFSET, cfi_read_sleb128(code) * factor);
        return true;
    case DW_CFA_expression:
        set_location(interpreter, number, AT_EXPRESSION, skip_expression(code));
        return true;
    case DW_CFA_val_expression:
        set_location(interpreter, number, IS_EXPRESSION, skip_expression(code));
        return true;
    case DW_CFA_restore_extended:
        restore_location(interpreter, number);
        return true;
    default:
        return false;
    }
}

static void define_cfa(struct interpreter *interpreter, uint8_t instruction)
{
    struct cfi_reader *code = &interpreter->code;
    struct row *row = &interpreter->row;
    if (instruction != DW_CFA_def_cfa_offset && instruction != DW_CFA_def_cfa_offset_sf) {
        row->cfa_register = cfi_read_uleb128(code);
        row->cfa_expression = 0;
    }
    if (instruction == DW_CFA_def_cfa_sf || instruction == DW_CFA_def_cfa_offset_sf)
        row->cfa_offset = cfi_read_sleb128(code) * interpreter->entry->data_alignment;
    else if (instruction != DW_CFA_def_cfa_register)
        row->cfa_offset = cfi_read_uleb128(code);
}

static bool run_instruction(struct interpreter *interpreter)
{
    /* Three instructions hold an operand in their low bits. */
    enum { OPERAND_MASK = 0x3f };
    const struct cfi_entry *entry = interpreter->entry;
    struct cfi_reader *code = &interpreter->code;
    uint8_t instruction = cfi_read_unsigned(code, 1);
    switch (instruction) {
    case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_MASK:
        interpreter->address += (instruction & OPERAND_MASK) * entry->code_alignment;
        return true;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        interpreter->address += entry->code_alignment *
                                cfi_read_unsigned(code, 1U << (instruction - DW_CFA_advance_loc1));
        return true;
    case DW_CFA_set_loc:
        interpreter->address = cfi_read_address(code, entry->address_encoding);
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(interpreter, instruction);
        return true;
    case DW_CFA_def_cfa_expression:
        interpreter->row.cfa_expression = skip_expression(code);
        return true;
    case DW_CFA_remember_state:
        if (interpreter->remembered_count == MAX_REMEMBERED_ROWS)
            return false;
        interpreter->remembered[interpreter->remembered_count++] = interpreter->row;
        return true;
    case DW_CFA_restore_state:
        if (interpreter->remembered_count == 0)
            return false;
        interpreter->row = interpreter->remembered[--interpreter->remembered_count];
        return true;
    case DW_CFA_GNU_args_size: /* matters only to a handler of exceptions */
        cfi_read_uleb128(code);
        return true;
    case DW_CFA_nop:
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return true;
    case DW_CFA_offset ... DW_CFA_offset + OPERAND_MASK:
        return describe_register(interpreter, DW_CFA_offset_extended, instruction & OPERAND_MASK);
    case DW_CFA_restore ... DW_CFA_restore + OPERAND_MASK:
        return describe_register(interpreter, DW_CFA_restore_extended, instruction & OPERAND_MASK);
    default:
        return describe_register(interpreter, instruction, cfi_read_uleb128(code));
    }
}

static bool run_up_to(struct interpreter *interpreter, struct cfi_reader code, uint64_t address)
{
    interpreter->code = code;
    while (cfi_has_more(&interpreter->code) && interpreter->address <= address)
        if (!run_instruction(interpreter))
            return false;
    return !interpreter->code.failed;
}

/* skip_expression() has checked that the expression lies within its entry. */
static struct cfi_value evaluate(const struct interpreter *interpreter,
                                 const struct cfi_frame *frame, uint64_t expression)
{
    struct cfi_reader code = {interpreter->code.memory, .at = expression, .end = UINT64_MAX};
    return cfi_expression_evaluate(frame, cfi_read_block(&code, cfi_read_uleb128(&code)));
}

static struct cfi_value caller_value(const struct interpreter *interpreter,
                                     const struct cfi_frame *frame, int column)
{
    struct location location = interpreter->row.columns[column];
    switch (location.kind) {
    case SAME_VALUE:
    case UNDEFINED:
        return column == COLUMN_SP ? frame->cfa
                                   : cfi_value_of_register(frame, interpreter->registers[column]);
    case IN_REGISTER:
        return cfi_value_of_register(frame, location.operand);
    case AT_CFA_OFFSET:
        return cfi_value_at(frame, cfi_value_plus(frame->cfa, location.operand));
    case IS_CFA_OFFSET:
        return cfi_value_plus(frame->cfa, location.operand);
    case AT_EXPRESSION:
        return cfi_value_at(frame, evaluate(interpreter, frame, location.operand));
    default:
        return evaluate(interpreter, frame, location.operand);
    }
}

static bool make_recipe(struct cfi_value value, struct register_rule *register_rule)
{
    bool load = value.kind == CFI_LOADED;
    int64_t offset = (int64_t)(load ? value.offset : value.addend);
    int64_t addend = load ? (int64_t)value.addend : 0;
    *register_rule = (struct register_rule){(int32_t)offset, (int16_t)addend, value.base, load};
    return (load || value.kind == CFI_REGISTER) && register_rule->offset == offset &&
           register_rule->addend == addend;
}

static enum rule_kind make_recipes(const struct interpreter *interpreter, uint64_t address,
                                   struct unwind_rule *rule)
{
    const struct row *row = &interpreter->row;
    if (row->columns[COLUMN_RETURN].kind == UNDEFINED)
        return RULE_OUTERMOST;

    struct cfi_frame frame = {.pc = address};
    frame.cfa =
        row->cfa_expression
            ? evaluate(interpreter, &frame, row->cfa_expression)
            : cfi_value_plus(cfi_value_of_register(&frame, row->cfa_register), row->cfa_offset);
    frame.caller_sp = caller_value(interpreter, &frame, COLUMN_SP);
    struct cfi_value pc = caller_value(interpreter, &frame, COLUMN_RETURN);
    if (pc.kind == CFI_CONSTANT && pc.addend == 0)
        return RULE_OUTERMOST;
    if (!make_recipe(frame.caller_sp, &rule->sp) || !make_recipe(pc, &rule->pc))
        return RULE_MISSING;

    /* Few callers need these, so one that cannot be recovered is no reason to end the walk. */
    for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
        if (!make_recipe(caller_value(interpreter, &frame, COLUMN_KEPT + i), &rule->kept[i]))
            rule->kept[i] = (struct register_rule){.base = KEPT_REGISTERS[i]};
    return RULE_STEP;
}

void cfi_derive(struct safe_reader *memory, const struct loaded_module *module, uint64_t address,
                struct unwind_rule *rule)
{
    struct cfi_entry entry;
    rule->kind = RULE_MISSING;
    if (!module->unwind_header || !cfi_entry_find(memory, module->unwind_header, address, &entry))
        return;

    struct interpreter interpreter = {
        .entry = &entry,
        .address = entry.start,
        .registers = {[COLUMN_RETURN] = entry.return_column, [COLUMN_SP] = REGISTER_SP},
        .row.cfa_register = UINT64_MAX, /* none, until an instruction names one */
    };
    for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
        interpreter.registers[COLUMN_KEPT + i] = KEPT_REGISTERS[i];
    if (!run_up_to(&interpreter, entry.initial_instructions, address))
        return;
    interpreter.initial_row = interpreter.row;
    if (run_up_to(&interpreter, entry.instructions, address))
        rule->kind = make_recipes(&interpreter, address, rule);
}
