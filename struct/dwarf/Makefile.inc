noinst_LIBRARIES += struct/dwarf/libdwarf.a
struct_dwarf_libdwarf_a_SOURCES = struct/dwarf/debug_image.c struct/dwarf/debug_image.h \
	struct/dwarf/debug_info.c struct/dwarf/debug_info.h struct/dwarf/entries.c \
	struct/dwarf/entries.h struct/dwarf/line_table.c struct/dwarf/line_table.h \
	struct/dwarf/origins.c struct/dwarf/origins.h
