cfi_sources = collector/unwind/cfi.c collector/unwind/cfi.h collector/unwind/cfi_entry.c \
	collector/unwind/cfi_entry.h collector/unwind/cfi_expression.c collector/unwind/cfi_expression.h \
	collector/unwind/cfi_reader.c collector/unwind/cfi_reader.h
collector_unwind_sources = $(cfi_sources) collector/unwind/modules.c collector/unwind/modules.h \
	collector/unwind/rule_cache.c collector/unwind/rule_cache.h collector/unwind/walk.c \
	collector/unwind/walk.h
