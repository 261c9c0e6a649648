#include "struct/dwarf/line_table.h"

#include <dwarf.h>

#include "common/containers/sorted.h"

struct line_registers {
    uint64_t address;
    uint32_t line, file;
};

struct line_machine {
    const struct elf_binary *binary;
    struct cursor program;
    GArray *ranges;

    unsigned instruction_size, line_range, first_special;
    int line_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */

    struct line_registers now, last_row;

    enum { BETWEEN_SEQUENCES, IN_LIVE_CODE, IN_DROPPED_CODE } state;
};

static const struct line_registers initial_registers = {.line = 1, .file = 1};

static bool read_header(struct line_machine *machine, struct cursor section)
{
    uint64_t size = cursor_fixed(&section, 4);
    size_t offset_size = size == UINT32_MAX ? 8 : 4;
    if (offset_size == 8)
        size = cursor_fixed(&section, 8);
    struct cursor table = cursor_over(section.at, MIN(size, cursor_left(&section)));
    unsigned version = cursor_fixed(&table, 2);
    cursor_take(&table, version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */
    uint64_t header_size = cursor_fixed(&table, offset_size);
    machine->program = table;
    cursor_take(&machine->program, header_size);

    machine->instruction_size = cursor_fixed(&table, 1);
    cursor_take(&table, version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt's default */
    uint64_t line_base = cursor_fixed(&table, 1);
    machine->line_base = (int)signed_bits(line_base, 0, 8);
    machine->line_range = cursor_fixed(&table, 1);
    machine->first_special = cursor_fixed(&table, 1);
    machine->operand_counts = cursor_take(&table, (size_t)machine->first_special - 1);
    return !table.failed && machine->line_range > 0;
}

/* A row ends the range of the one before it. */
static void add_row(struct line_machine *machine)
{
    const struct line_registers *last = &machine->last_row;
    if (machine->state == BETWEEN_SEQUENCES) {
        bool is_live = binary_region_at(machine->binary, machine->now.address) != NONE;
        machine->state = is_live ? IN_LIVE_CODE : IN_DROPPED_CODE;
    } else if (machine->state == IN_LIVE_CODE && machine->now.address >= last->address) {
        struct line_range range = {last->address, machine->now.address - last->address, last->line,
                                   last->file};
        g_array_append_val(machine->ranges, range);
    }

    machine->last_row = machine->now;
}

static uint64_t take_signed(struct cursor *cursor)
{
    const uint8_t *start = cursor->at;
    uint64_t value = cursor_varint(cursor);
    size_t width = 7 * (cursor->at - start);
    return width > 0 && width < 64 && value >> (width - 1) ? value | UINT64_MAX << width : value;
}

static void run_extended(struct line_machine *machine)
{
    struct cursor operation = cursor_record(&machine->program);
    unsigned opcode = cursor_fixed(&operation, 1);
    if (opcode == DW_LNE_set_address) {
        machine->now.address = cursor_fixed(&operation, 8);
    } else if (opcode == DW_LNE_end_sequence) {
        add_row(machine);
        /* Markers at the end would hide the first line of whatever comes next. */
        GArray *ranges = machine->ranges;
        while (ranges->len && g_array_index(ranges, struct line_range, ranges->len - 1).size == 0)
            g_array_set_size(ranges, ranges->len - 1);
        machine->now = initial_registers;
        machine->state = BETWEEN_SEQUENCES;
    }
}

static void advance(struct line_machine *machine, uint64_t instructions)
{
    machine->now.address += instructions * machine->instruction_size;
}

static void run_standard(struct line_machine *machine, unsigned opcode)
{
    struct cursor *program = &machine->program;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, cursor_varint(program));
        break;
    case DW_LNS_advance_line:
        machine->now.line += take_signed(program);
        break;
    case DW_LNS_set_file:
        machine->now.file = cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (UINT8_MAX - machine->first_special) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->now.address += cursor_fixed(program, 2);
        break;
    default:
        for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
            cursor_varint(program);
    }
}

GArray *line_table_read(const struct elf_binary *binary, struct cursor section, uint64_t offset,
                        bool *is_damaged)
{
    struct line_machine machine = {
        .binary = binary, .ranges = ARRAY_OF(struct line_range), .now = initial_registers};
    cursor_take(&section, offset);
    if (!read_header(&machine, section))
        cursor_fail(&machine.program);
    while (cursor_left(&machine.program)) {
        unsigned opcode = *machine.program.at++;
        if (opcode >= machine.first_special) {
            unsigned step = opcode - machine.first_special;
            advance(&machine, step / machine.line_range);
            machine.now.line += machine.line_base + (int)(step % machine.line_range);
            add_row(&machine);
        } else if (opcode == 0) {
            run_extended(&machine);
        } else {
            run_standard(&machine, opcode);
        }
    }
    *is_damaged = machine.program.failed;
    sort_by_address(machine.ranges);
    return machine.ranges;
}
