pkglib_LTLIBRARIES += libprofile-hpc-heap.la
libprofile_hpc_heap_la_SOURCES = collector/adapters/heap/heap.c $(locked_map_sources) \
	$(wrap_sources)
libprofile_hpc_heap_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_heap_la_LDFLAGS = $(wrap_link_flags)
EXTRA_libprofile_hpc_heap_la_DEPENDENCIES = collector/base/versions.map
