pkglib_LTLIBRARIES += libprofile-hpc-mpi.la
libprofile_hpc_mpi_la_SOURCES = collector/adapters/mpi/mpi.c collector/adapters/mpi/mpi_call.h \
	collector/adapters/mpi/mpi_calls.h collector/adapters/mpi/mpi_collectives.c \
	collector/adapters/mpi/mpi_communicators.c collector/adapters/mpi/mpi_library.c \
	collector/adapters/mpi/mpi_library.h collector/adapters/mpi/mpi_maps.h \
	collector/adapters/mpi/mpi_messages.c $(locked_map_sources)
libprofile_hpc_mpi_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_mpi_la_LDFLAGS = $(collector_link_flags)
