cfi_sources = collector/cfi.c collector/cfi.h collector/cfi_entry.c collector/cfi_entry.h \
	collector/cfi_expression.c collector/cfi_expression.h collector/cfi_reader.c collector/cfi_reader.h
collector_sources = collector/arch.c collector/arch.h collector/blocking_calls.c \
	collector/blocking_calls.h collector/call_number_x86_64.c collector/call_number_x86_64.h \
	collector/child_environment.c collector/child_environment.h collector/descriptors.c \
	collector/descriptors.h collector/exec.c collector/exec.h collector/gate.c collector/gate.h \
	collector/libc.h collector/lock.c collector/lock.h collector/maps.c collector/maps.h \
	collector/memory.c collector/memory.h collector/memory_lock.c collector/memory_lock.h \
	collector/modules.c collector/modules.h collector/openmp.c collector/openmp.h \
	collector/overflow.c collector/pages.c collector/pages.h collector/process.c \
	collector/process.h collector/process_record.c collector/process_record.h collector/restart.c \
	collector/restart.h collector/restart_risc.c collector/restart_x86_64.c collector/rules.c \
	collector/rules.h collector/sample.c collector/sample.h collector/seccomp.c \
	collector/seccomp.h collector/signal_actions.c collector/signal_stack.c \
	collector/signal_stack.h collector/signals.c collector/signals.h collector/source.c \
	collector/source.h collector/spawn.c collector/stream.c collector/stream.h \
	collector/system_call.c collector/thread.c collector/thread.h collector/tree.c \
	collector/tree.h collector/wait.c collector/wait.h collector/walk.c collector/walk.h \
	collector/instruction_x86_64.c collector/instruction_x86_64.h \
	collector/wrap.h collector/arch/aarch64.h collector/arch/ppc64le.h collector/arch/x86_64.h \
	$(cfi_sources) common/arena.c common/events_shield.c common/program_file.c

# Any other model of thread-local storage may call malloc, from the signal handler.
collector_flags = -ftls-model=initial-exec -std=gnu17 -Wall -Wextra -fvisibility=hidden -fno-strict-aliasing \
	-fasynchronous-unwind-tables $(DWARF_CFLAGS)
preloaded_flags = $(collector_flags) -include $(srcdir)/collector/portable.h
collector_link_flags = -module -avoid-version -Wl,-z,now -Wl,-z,nodelete \
	-Wl,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--as-needed

# These libraries define functions of the C library's and pin its symbols' versions. The flags must
# follow CFLAGS, in which a distribution asks for the opposite.
$(pkglib_LTLIBRARIES) $(collector_LIBRARIES): override CFLAGS += -fno-lto -Wp,-U_FORTIFY_SOURCE

# What a preloaded library needs to wrap functions of the C library.
wrap_sources = collector/dynamic.c collector/dynamic.h collector/rebind.c collector/rebind.h \
	collector/versions.h collector/wrap.c
wrap_link_flags = $(collector_link_flags) -Wl,--version-script=$(srcdir)/collector/versions.map

pkglib_LTLIBRARIES = libprofile-hpc.la libprofile-hpc-shield.la
libprofile_hpc_la_SOURCES = $(collector_sources) collector/libc_bind.c collector/portable.h \
	collector/openmp_wrap.c $(wrap_sources)
libprofile_hpc_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_la_LDFLAGS = $(wrap_link_flags)
EXTRA_libprofile_hpc_la_DEPENDENCIES = collector/versions.map
EXTRA_DIST += collector/versions.map

libprofile_hpc_shield_la_SOURCES = collector/shield.c $(wrap_sources)
libprofile_hpc_shield_la_CFLAGS = $(preloaded_flags)
libprofile_hpc_shield_la_LDFLAGS = $(wrap_link_flags)
EXTRA_libprofile_hpc_shield_la_DEPENDENCIES = collector/versions.map

include_HEADERS = collector/profile-hpc.h collector/profile_hpc.f90

# For static executables: the same code, which the linker's --wrap puts in the way of the calls.
collectordir = $(pkglibdir)
collector_LIBRARIES = libprofile-hpc-static.a
libprofile_hpc_static_a_SOURCES = $(collector_sources) collector/shield.c
libprofile_hpc_static_a_CFLAGS = $(collector_flags) -fPIE -DSTATIC_COLLECTOR -Dsyscall=__real_syscall
collector_DATA = static-link-options
CLEANFILES += static-link-options
static-link-options: libprofile-hpc-static.a
	$(AM_V_GEN){ $(NM) libprofile-hpc-static.a | sed -n 's/.* T __wrap_/-Wl,--wrap=/p' && \
	echo -Wl,--eh-frame-hdr,--whole-archive -lprofile-hpc-static -Wl,--no-whole-archive \
		-lrt -pthread; } >$@

check_PROGRAMS += tests/unit/cfi
TESTS += tests/unit/cfi
tests_unit_cfi_SOURCES = tests/unit/cfi.c $(cfi_sources) collector/memory.c

if HAVE_PAPI
pkglibexec_PROGRAMS += profile-hpc-papi
profile_hpc_papi_SOURCES = collector/papi.c
profile_hpc_papi_CFLAGS = $(AM_CFLAGS) $(PAPI_CFLAGS)
profile_hpc_papi_LDADD = $(PAPI_LIBS) -ldl
endif

profile_hpc_tools_SOURCES += cli/events.c cli/link.c
