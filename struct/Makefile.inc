libbase_a_SOURCES += common/binary_id.c common/binary_id.h
libtools_a_SOURCES += struct/analyse.c struct/binary.c struct/binary.h struct/callees.c \
	struct/callees.h struct/code.c struct/code.h struct/debug_image.c struct/debug_image.h \
	struct/debug_info.c struct/debug_info.h struct/elf_file.c struct/elf_file.h \
	struct/entries.c struct/entries.h struct/function.c struct/function.h struct/isa.h \
	struct/isa_aarch64.c struct/isa_power.c struct/isa_unknown.c struct/isa_x86_64.c \
	struct/jump_tables.c struct/jump_tables.h struct/key_table.c struct/key_table.h \
	struct/line_table.c struct/line_table.h struct/loops.c struct/loops.h struct/marks.h \
	struct/names.c struct/names.h struct/origins.c struct/origins.h struct/regions.c \
	struct/sorted.c struct/sorted.h struct/source_loops.c struct/source_loops.h \
	struct/sources.c struct/sources.h struct/struct.h struct/structure.c struct/structure.h \
	struct/structure_file.c struct/symbols.c struct/unwind_table.c
profile_hpc_tools_SOURCES += cli/struct.c

check_PROGRAMS += tests/unit/struct tests/programs/struct/scopes
TESTS += tests/unit/struct
