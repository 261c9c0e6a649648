libbase_a_SOURCES += common/counts.c common/counts.h
libtools_a_SOURCES += common/database_calls.c common/database_calls.h
libprofile_hpc_la_SOURCES += collector/count.c collector/count.h \
	collector/calls/map.c collector/calls/map.h collector/calls/paths.c collector/calls/paths.h \
	collector/calls/quick_clock.c collector/calls/quick_clock.h

# Each of these is preloaded only when its calls are to be counted.
pkglib_LTLIBRARIES += libprofile-hpc-mpi.la libprofile-hpc-io.la libprofile-hpc-heap.la
locked_map_sources = collector/calls/map.c collector/libc_bind.c collector/lock.c

libprofile_hpc_mpi_la_SOURCES = $(locked_map_sources) collector/calls/mpi.c \
	collector/calls/mpi_call.h collector/calls/mpi_calls.h collector/calls/mpi_collectives.c \
	collector/calls/mpi_communicators.c collector/calls/mpi_maps.h \
	collector/calls/mpi_library.c collector/calls/mpi_library.h collector/calls/mpi_messages.c
libprofile_hpc_mpi_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_mpi_la_LDFLAGS = $(collector_link_flags)

libprofile_hpc_io_la_SOURCES = collector/calls/io.c collector/calls/io_files.c \
	collector/calls/io_files.h collector/calls/collector.h collector/libc_bind.c \
	$(wrap_sources)
libprofile_hpc_io_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_io_la_LDFLAGS = $(wrap_link_flags)

libprofile_hpc_heap_la_SOURCES = $(locked_map_sources) collector/calls/heap.c $(wrap_sources)
libprofile_hpc_heap_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_heap_la_LDFLAGS = $(wrap_link_flags)

check_PROGRAMS += tests/unit/counts
TESTS += tests/unit/counts
tests_unit_counts_SOURCES = tests/unit/counts.c collector/calls/map.c collector/pages.c
