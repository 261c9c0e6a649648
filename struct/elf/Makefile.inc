noinst_LIBRARIES += struct/elf/libelf.a
struct_elf_libelf_a_SOURCES = struct/elf/binary.c struct/elf/binary.h struct/elf/elf_file.c \
	struct/elf/elf_file.h struct/elf/marks.h struct/elf/regions.c struct/elf/symbols.c \
	struct/elf/unwind_table.c
