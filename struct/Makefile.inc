noinst_LIBRARIES += struct/libstruct.a
struct_libstruct_a_SOURCES = struct/key_table.h struct/names.c struct/names.h \
	struct/sources.c struct/sources.h struct/struct.h struct/structure.c struct/structure.h \
	struct/structure_file.c
