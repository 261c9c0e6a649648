/* A binary's debug information, wherever it is kept, for several threads. */
#pragma once

#include <elfutils/libdw.h>

#include "struct/elf/binary.h"

#define NO_UNIT UINT64_MAX
#define DEBUG_INFO_DAMAGED "its debug information is damaged"

struct debug_info;

/* NULL if there is none. The caller waits for the OpenMP tasks that this starts. */
struct debug_info *debug_info_load(const struct elf_binary *binary);
void debug_info_free(struct debug_info *info);
/* To those of the file that dwz shares among binaries, if there is one. */
void debug_info_limit_readers(const struct debug_info *info, struct readers *readers);

/* The calling thread's own handle, or NULL if the information cannot be used. */
Dwarf *debug_info_handle(struct debug_info *info);

/* libdw does not tell which file it takes a split unit from. This opens all that it could take, as
 * struct elf_file or NULL, so that their readers are known and a change to them is noticed. */
GPtrArray *debug_info_open_split_files(const struct debug_info *info, Dwarf_Die *skeleton);

/* A unit's struct line_range, as line_table.h describes them. */
GArray *debug_info_lines(struct debug_info *info, Dwarf_Die *unit);

/* A clause for a warning, about the first thing that was found wrong; else NULL. */
const char *debug_info_problem(const struct debug_info *info);
void debug_info_set_problem(struct debug_info *info, const char *clause);

/* A function that is to be analysed. */
struct wanted_function {
    uint64_t start;
    uint64_t unit; /* the offset of its compilation unit's entry */
    const struct code_region *region;
};

/* Sets the units of the functions, which are in order of address and start with NO_UNIT. */
void debug_info_find_units(struct debug_info *info, GArray *functions);
