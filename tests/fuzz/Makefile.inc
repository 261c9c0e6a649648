fuzz_sources = tests/fuzz/fuzz.h tests/fuzz/harness.c tests/fuzz/input.c \
	tests/fuzz/blocks.c tests/fuzz/callgrind.c tests/fuzz/database.c tests/fuzz/import.c \
	tests/fuzz/nodes.c tests/fuzz/settings.c tests/fuzz/struct.c tests/fuzz/zip.c \
	tests/fuzz/arena.c tests/fuzz/cfi.c tests/fuzz/slurm.c \
	collector/unwind/cfi.c collector/unwind/cfi_entry.c collector/unwind/cfi_expression.c collector/base/safe_read.c
if HAVE_MICROHTTPD
fuzz_sources += tests/fuzz/server.c
endif

check_PROGRAMS += tests/fuzz/seeded
tests_fuzz_seeded_SOURCES = tests/fuzz/seeded.c $(fuzz_sources)
tests_fuzz_seeded_LDADD = $(tools_libraries) $(MICROHTTPD_LIBS)

# Needs clang; tests/slow/fuzz.bats builds it.
EXTRA_PROGRAMS += tests/fuzz/guided
tests_fuzz_guided_SOURCES = tests/fuzz/guided.c $(fuzz_sources)
tests_fuzz_guided_LDADD = $(tests_fuzz_seeded_LDADD)
tests_fuzz_guided_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
