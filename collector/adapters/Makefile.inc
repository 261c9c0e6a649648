collector_adapters_sources = collector/adapters/api.c collector/adapters/api.h \
	collector/adapters/builtin.h collector/adapters/device_queue.c

# For an adapter that keeps a hash map under a lock.
locked_map_sources = collector/base/hash_map.c collector/base/libc_bind.c collector/base/lock.c

include collector/adapters/heap/Makefile.inc
include collector/adapters/io/Makefile.inc
include collector/adapters/mpi/Makefile.inc
include collector/adapters/openmp/Makefile.inc
