profile_hpc_tools_SOURCES += cli/export.c cli/import.c
libtools_a_SOURCES += \
	view/exchange/buckets.c view/exchange/buckets.h \
	view/exchange/export.c view/exchange/export.h \
	view/exchange/folded.c view/exchange/formats.h \
	view/exchange/hpctoolkit.h view/exchange/hpctoolkit_columns.c \
	view/exchange/hpctoolkit_meta.c view/exchange/hpctoolkit_metrics.c \
	view/exchange/hpctoolkit_read.c view/exchange/hpctoolkit_read.h \
	view/exchange/hpctoolkit_rows.c view/exchange/hpctoolkit_write.c \
	view/exchange/hpctoolkit_write.h view/exchange/import.c \
	view/exchange/import.h view/exchange/import_streams.c \
	view/exchange/import_tree.c view/exchange/import_values.c \
	view/exchange/numbering.c view/exchange/numbering.h \
	view/exchange/perfetto.c view/exchange/pprof.c \
	view/exchange/stacks.c view/exchange/stacks.h \
	view/exchange/walk.c view/exchange/walk.h

if HAVE_OTF2
libtools_a_SOURCES += view/exchange/otf2.c view/exchange/otf2_mpi.c view/exchange/otf2_mpi.h
AM_CPPFLAGS += $(OTF2_CFLAGS)
tools_libraries += $(OTF2_LIBS)
endif
EXTRA_DIST += tests/exchange

include view/diff/Makefile.inc
