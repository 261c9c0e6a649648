# Any other model of thread-local storage may call malloc, from the signal handler.
collector_flags = -ftls-model=initial-exec -std=gnu17 -Wall -Wextra -fvisibility=hidden -fno-strict-aliasing \
	-fasynchronous-unwind-tables $(DWARF_CFLAGS)
preloaded_flags = $(collector_flags) -include $(srcdir)/collector/base/portable.h
collector_link_flags = -module -avoid-version -Wl,-z,now -Wl,-z,nodelete \
	-Wl,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--as-needed

# These libraries define functions of the C library's and pin its symbols' versions. The flags must
# follow CFLAGS, in which a distribution asks for the opposite.
$(pkglib_LTLIBRARIES) $(collector_LIBRARIES): override CFLAGS += -fno-lto -Wp,-U_FORTIFY_SOURCE

pkglib_LTLIBRARIES = libprofile-hpc.la

include collector/base/Makefile.inc
include collector/interpose/Makefile.inc
include collector/core/Makefile.inc
include collector/unwind/Makefile.inc
include collector/restart/Makefile.inc
include collector/sampling/Makefile.inc
include collector/adapters/Makefile.inc
include collector/lifecycle/Makefile.inc
include collector/eintr_guard/Makefile.inc

# The same sources make the preloaded library and the static one, with different flags.
collector_sources = $(collector_base_sources) $(collector_core_sources) \
	$(collector_unwind_sources) $(collector_restart_sources) $(collector_sampling_sources) \
	$(collector_lifecycle_sources) common/events/events_eintr.c common/format/arena.c \
	common/util/program_file.c

libprofile_hpc_la_SOURCES = $(collector_sources) $(collector_base_preloaded_sources) \
	$(collector_lifecycle_preloaded_sources) $(collector_adapters_sources) $(wrap_sources)
libprofile_hpc_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_la_LDFLAGS = $(wrap_link_flags)
EXTRA_libprofile_hpc_la_DEPENDENCIES = collector/base/versions.map

include_HEADERS = collector/include/profile-hpc.h collector/include/profile_hpc.f90

# For static executables: the same code, which the linker's --wrap puts in the way of the calls.
collectordir = $(pkglibdir)
collector_LIBRARIES = libprofile-hpc-static.a
libprofile_hpc_static_a_SOURCES = $(collector_sources) collector/eintr_guard/eintr_guard.c
libprofile_hpc_static_a_CFLAGS = $(collector_flags) -fPIE -DSTATIC_COLLECTOR -Dsyscall=__real_syscall
collector_DATA = static-link-options
CLEANFILES += static-link-options
static-link-options: libprofile-hpc-static.a
	$(AM_V_GEN){ $(NM) libprofile-hpc-static.a | sed -n 's/.* T __wrap_/-Wl,--wrap=/p' && \
	echo -Wl,--eh-frame-hdr,--whole-archive -lprofile-hpc-static -Wl,--no-whole-archive \
		-lrt -pthread; } >$@
