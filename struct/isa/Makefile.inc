noinst_LIBRARIES += struct/isa/libisa.a
struct_isa_libisa_a_SOURCES = struct/isa/isa.h struct/isa/isa_aarch64.c struct/isa/isa_power.c \
	struct/isa/isa_unknown.c struct/isa/isa_x86_64.c
