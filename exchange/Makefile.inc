noinst_LIBRARIES += exchange/libexchange.a
exchange_libexchange_a_SOURCES = exchange/export.c exchange/folded.c exchange/perfetto.c \
	exchange/pprof.c

if HAVE_OTF2
AM_CPPFLAGS += $(OTF2_CFLAGS)
exchange_libexchange_a_SOURCES += exchange/otf2.c exchange/otf2_mpi.c exchange/otf2_mpi.h
endif
