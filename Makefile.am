ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir) -include config.h -DPREFIX='"$(prefix)"' -DBINDIR='"$(bindir)"' \
	-DEXEC_PREFIX='"$(exec_prefix)"' -DSYSCONFDIR='"$(sysconfdir)"' \
	-DPKGLIBDIR='"$(pkglibdir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
AM_CFLAGS = -std=gnu17 -Wall -Wextra $(ZSTD_CFLAGS) $(TOOLS_CFLAGS) $(OPENMP_CFLAGS)

AM_LDFLAGS = -Wl,--as-needed
AM_LIBTOOLFLAGS = --silent

# Each folder is one library. A library comes before those that it uses; see the file `layers`.
libc_libraries = pipeline/supervisor/libsupervisor.a pipeline/writer/libwriter.a \
	pipeline/session/libsession.a common/format/libformat.a common/launch/liblaunch.a \
	common/settings/libsettings.a common/events/libevents.a common/model/libmodel.a \
	common/util/libutil.a
glib_libraries = doctor/libdoctor.a \
	roofline/libroofline.a pipeline/finish/libfinish.a pipeline/slurm/libslurm.a \
	exchange/libexchange.a exchange/hpctoolkit/libhpctoolkit.a exchange/common/libcommon.a \
	view/server/libserver.a view/diff/libdiff.a view/page/libpage.a view/views/libviews.a \
	view/analysis/findings/libfindings.a view/analysis/libanalysis.a view/query/libquery.a \
	view/render/librender.a prof/libprof.a struct/analysis/libanalysis.a struct/dwarf/libdwarf.a \
	struct/cfg/libcfg.a struct/elf/libelf.a struct/isa/libisa.a struct/libstruct.a \
	common/database/libdatabase.a common/files/libfiles.a common/containers/libcontainers.a
tools_libraries = $(glib_libraries) $(libc_libraries) $(TOOLS_LIBS) $(ZSTD_LIBS) $(IBERTY_LIBS) \
	$(ZYDIS_LIBS) $(OTF2_LIBS) -lm

pkglibexec_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE README.md layers docs examples scripts .clang-format .clang-tidy \
	package.json package-lock.json

include common/util/Makefile.inc
include common/model/Makefile.inc
include common/events/Makefile.inc
include common/settings/Makefile.inc
include common/launch/Makefile.inc
include common/format/Makefile.inc
include pipeline/session/Makefile.inc
include pipeline/writer/Makefile.inc
include pipeline/supervisor/Makefile.inc
include common/containers/Makefile.inc
include common/files/Makefile.inc
include common/database/Makefile.inc
include struct/Makefile.inc
include struct/isa/Makefile.inc
include struct/elf/Makefile.inc
include struct/cfg/Makefile.inc
include struct/dwarf/Makefile.inc
include struct/analysis/Makefile.inc
include prof/Makefile.inc
include view/render/Makefile.inc
include view/query/Makefile.inc
include view/analysis/Makefile.inc
include view/analysis/findings/Makefile.inc
include view/views/Makefile.inc
include view/page/Makefile.inc
include view/diff/Makefile.inc
include view/server/Makefile.inc
include exchange/common/Makefile.inc
include exchange/hpctoolkit/Makefile.inc
include exchange/Makefile.inc
include pipeline/slurm/Makefile.inc
include pipeline/finish/Makefile.inc
include doctor/Makefile.inc
include roofline/Makefile.inc
include cli/Makefile.inc
include collector/Makefile.inc
include spank/Makefile.inc
include etc/Makefile.inc
include bench/generator/Makefile.inc
include tests/unit/Makefile.inc
include tests/fuzz/Makefile.inc

# The compiler's flags, one to a line, for scripts/lint.
lint-flags: Makefile $(BUILT_SOURCES)
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(PMIX_CFLAGS) $(PAPI_CFLAGS) \
		$(SLURM_CFLAGS) | sed 's|^-I/usr|-isystem/usr|' >$@
CLEANFILES += lint-flags

# Not in EXTRA_DIST, which would add what is built under the same names.
dist-hook:
	tar -C $(srcdir) -c --exclude=tests/unit --exclude='*.a' --exclude='*.o' --exclude=.deps --exclude=.dirstamp \
		--exclude=__pycache__ bench tests | tar -C $(distdir) -x
