noinst_LIBRARIES += pipeline/finish/libfinish.a
pipeline_finish_libfinish_a_SOURCES = pipeline/finish/finish.c pipeline/finish/finish.h \
	pipeline/finish/pack.c pipeline/finish/pack.h pipeline/finish/placement.c \
	pipeline/finish/placement.h pipeline/finish/preview.c pipeline/finish/preview.h \
	pipeline/finish/status.c pipeline/finish/status.h

if HAVE_PMIX
AM_CPPFLAGS += $(PMIX_CFLAGS)
pkglibexec_PROGRAMS += profile-hpc-worker
profile_hpc_worker_SOURCES = pipeline/finish/worker.c
profile_hpc_worker_LDADD = $(tools_libraries) $(PMIX_LIBS)
endif
