pkglib_LTLIBRARIES += libprofile-hpc-io.la
libprofile_hpc_io_la_SOURCES = collector/adapters/io/io.c collector/adapters/io/io_files.c \
	collector/adapters/io/io_files.h collector/base/libc_bind.c $(wrap_sources)
libprofile_hpc_io_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_io_la_LDFLAGS = $(wrap_link_flags)
EXTRA_libprofile_hpc_io_la_DEPENDENCIES = collector/base/versions.map
