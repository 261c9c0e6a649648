# What a preloaded library needs to wrap functions of the C library.
wrap_sources = collector/interpose/dynamic.c collector/interpose/dynamic.h \
	collector/interpose/got_patch.c collector/interpose/got_patch.h collector/interpose/wrap.c \
	collector/interpose/wrap.h
wrap_link_flags = $(collector_link_flags) \
	-Wl,--version-script=$(srcdir)/collector/base/versions.map
EXTRA_DIST += collector/base/versions.map
