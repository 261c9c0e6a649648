/* The names and source files of debug information entries. */
#pragma once

#include <elfutils/libdw.h>

#include "struct/structure.h"

/* Remembers its answers, which are interned in `strings`. It serves one thread. */
struct entry_reader {
    struct structure *strings;
    Dwarf_Die unit, split_unit; /* the same, without split DWARF */
    GHashTable *definitions, *children, *paths;
};

void entry_reader_init(struct entry_reader *reader, struct structure *strings, Dwarf_Die unit,
                       Dwarf_Die split_unit);
void entry_reader_clear(struct entry_reader *reader);

/* A function as it was written. `name` and `file` are NULL if unknown. */
struct definition {
    const char *name, *file;
    uint32_t line;
    bool is_fortran, is_openmp_region;
};

/* Of a subprogram or an inlined subroutine. */
const struct definition *entry_definition(struct entry_reader *reader, Dwarf_Die *entry);
/* The file that an attribute such as DW_AT_call_file names, or NULL. */
const char *entry_file(struct entry_reader *reader, Dwarf_Attribute *attribute);
/* A file of a unit's line table, or NULL. */
const char *entry_numbered_file(struct entry_reader *reader, Dwarf_Die *unit, uint32_t number);
/* 0 if the attribute is NULL or not a number. */
uint32_t entry_number(Dwarf_Attribute *attribute);
