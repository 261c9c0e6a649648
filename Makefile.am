ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir) -include config.h -DPREFIX='"$(prefix)"' -DBINDIR='"$(bindir)"' \
	-DEXEC_PREFIX='"$(exec_prefix)"' -DSYSCONFDIR='"$(sysconfdir)"' \
	-DPKGLIBDIR='"$(pkglibdir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
AM_CFLAGS = -std=gnu17 -Wall -Wextra $(ZSTD_CFLAGS) $(TOOLS_CFLAGS) $(OPENMP_CFLAGS)

# profile-hpc is on the path from launch to the program's main, so it links libbase alone.
# It hands every command but those of the launch to profile-hpc-tools.
bin_PROGRAMS = profile-hpc
pkglibexec_PROGRAMS = profile-hpc-tools
noinst_LIBRARIES = libbase.a libtools.a

libbase_a_SOURCES =
libtools_a_SOURCES =
profile_hpc_SOURCES =
profile_hpc_tools_SOURCES =
tools_libraries = libtools.a libbase.a $(TOOLS_LIBS) $(ZSTD_LIBS) $(IBERTY_LIBS) $(ZYDIS_LIBS) -lm

AM_LDFLAGS = -Wl,--as-needed
AM_LIBTOOLFLAGS = --silent
profile_hpc_LDADD = libbase.a $(ZSTD_LIBS)
profile_hpc_tools_LDADD = $(tools_libraries)

# A unit test is a cmocka program in check_PROGRAMS and TESTS.
LDADD = $(tools_libraries) -lcmocka
check_PROGRAMS =
TESTS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE README.md docs examples scripts .clang-format .clang-tidy \
	package.json package-lock.json

include common/Makefile.inc
include common/formats.inc
include collector/Makefile.inc
include collector/calls/Makefile.inc
include spank/Makefile.inc
include pipeline/supervisor/Makefile.inc
include struct/Makefile.inc
include roofline/Makefile.inc
include prof/Makefile.inc
include view/Makefile.inc
include view/exchange/Makefile.inc
include etc/Makefile.inc
include tests/fuzz/Makefile.inc

# The compiler's flags, one to a line, for scripts/lint.
lint-flags: Makefile $(BUILT_SOURCES)
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(PMIX_CFLAGS) $(PAPI_CFLAGS) \
		$(SLURM_CFLAGS) | sed 's|^-I/usr|-isystem/usr|' >$@
CLEANFILES += lint-flags

# Not in EXTRA_DIST, which would add what is built under the same names.
dist-hook:
	tar -C $(srcdir) -c --exclude=tests/unit --exclude='*.o' --exclude=.deps --exclude=.dirstamp \
		--exclude=__pycache__ bench tests | tar -C $(distdir) -x
