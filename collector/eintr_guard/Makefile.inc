pkglib_LTLIBRARIES += libprofile-hpc-shield.la
libprofile_hpc_shield_la_SOURCES = collector/eintr_guard/eintr_guard.c $(wrap_sources)
libprofile_hpc_shield_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_shield_la_LDFLAGS = $(wrap_link_flags)
EXTRA_libprofile_hpc_shield_la_DEPENDENCIES = collector/base/versions.map
