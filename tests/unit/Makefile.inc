# Each is a cmocka program.
TESTS = tests/unit/arena tests/unit/atomic_file tests/unit/blockfile tests/unit/cfi \
	tests/unit/counts tests/unit/cpus tests/unit/depth tests/unit/error \
	tests/unit/helper_environment tests/unit/mapping tests/unit/nodefile tests/unit/rangeset \
	tests/unit/readers tests/unit/reduce tests/unit/result tests/unit/secrets tests/unit/session \
	tests/unit/settings tests/unit/sparse_index tests/unit/struct tests/unit/views
check_PROGRAMS += $(TESTS)
LDADD = bench/generator/libgenerator.a $(tools_libraries) -lcmocka
EXTRA_DIST += tests/unit/chain.h tests/unit/scratch.h

tests_unit_cfi_SOURCES = tests/unit/cfi.c $(cfi_sources) collector/base/safe_read.c
tests_unit_counts_SOURCES = tests/unit/counts.c collector/base/hash_map.c collector/base/pages.c

# Prints a binary's scopes, for tests/struct/ and bench/.
check_PROGRAMS += tests/struct/programs/scopes

# Prints a result's timed records, for tests/adapters/.
check_PROGRAMS += tests/adapters/programs/timed_records
