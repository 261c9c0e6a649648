/* What a binary's tables say about where its functions begin. regions.c chooses among these marks.
 */
#pragma once

#include "struct/elf/binary.h"

/* In rising order of trust in the size. */
enum mark_kind { MARK_LABEL, MARK_UNWIND_ENTRY, MARK_FUNCTION, MARK_STUB };

struct mark {
    uint64_t start;
    uint64_t size; /* 0 if unknown */
    union {
        const char *symbol;
        uint64_t previous; /* of an unwind entry: the start of the one before it in the table */
    };
    enum mark_kind kind;
    bool is_local;
    bool begins_in_frame; /* the stack frame is already there at the first instruction */
};

/* Also fills in the binary's slots and uses_fortran. */
void marks_from_symbols(struct elf_binary *binary, GArray *marks);
void marks_from_unwind_table(const struct elf_binary *binary, GArray *marks);
