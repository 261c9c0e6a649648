noinst_LIBRARIES += struct/cfg/libcfg.a
struct_cfg_libcfg_a_SOURCES = struct/cfg/callees.c struct/cfg/callees.h struct/cfg/code.c \
	struct/cfg/code.h struct/cfg/jump_tables.c struct/cfg/jump_tables.h struct/cfg/loops.c \
	struct/cfg/loops.h
