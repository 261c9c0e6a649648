/* A compilation unit's line table.
 *
 * libdw reads it too, but sorts the rows of all sequences into one list. The sequence of a function
 * that the linker dropped starts at 0, and if it is long its rows land among those of live code. */
#pragma once

#include "struct/elf/binary.h"

struct line_range {
    uint64_t start;
    uint32_t size; /* 0 for a marker: a statement that begins here, but has no code here */
    uint32_t line, file;
};

/* The ranges of live code, in order, from the table at an offset in .debug_line. Damage ends them
 * early and sets `is_damaged`. */
GArray *line_table_read(const struct elf_binary *binary, struct cursor section, uint64_t offset,
                        bool *is_damaged);
