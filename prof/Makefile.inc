libtools_a_SOURCES += common/database.c common/database.h common/database_amounts.c \
	common/database_files.c common/database_format.c common/database_format.h \
	common/database_private.h common/database_roster.c common/layout.h \
	prof/crew.c prof/crew.h prof/files.c prof/files.h prof/frames.c prof/frames.h \
	prof/inputs.c prof/inputs.h prof/manifest.c prof/manifest.h prof/measure.c prof/measure.h \
	prof/progress.c prof/progress.h prof/reduce.c prof/reduce.h prof/roster.c prof/roster.h \
	prof/sampled.c prof/sampled.h prof/slots.c prof/slots.h prof/sources.c prof/sources.h \
	prof/statistics.c prof/statistics.h prof/store.c prof/store.h prof/survey.c prof/survey.h \
	prof/tally.h prof/unify.c prof/unify.h \
	pipeline/finish.c pipeline/finish.h pipeline/pack.c pipeline/pack.h pipeline/paths.c \
	pipeline/paths.h pipeline/place.c pipeline/place.h pipeline/preview.c pipeline/preview.h \
	pipeline/queue.c pipeline/queue.h pipeline/slurm.c pipeline/slurm.h pipeline/watch.c \
	pipeline/watch.h
libtools_a_SOURCES += pipeline/job_request.c pipeline/job_request.h pipeline/slurm_command.c \
	pipeline/slurm_command.h
profile_hpc_tools_SOURCES += cli/finish.c cli/open.c cli/open.h cli/pack.c cli/prof.c

if HAVE_PMIX
AM_CPPFLAGS += $(PMIX_CFLAGS)
pkglibexec_PROGRAMS += profile-hpc-worker
profile_hpc_worker_SOURCES = pipeline/worker.c
profile_hpc_worker_LDADD = $(tools_libraries) $(PMIX_LIBS)
endif

noinst_LIBRARIES += libgenerator.a
libgenerator_a_SOURCES = bench/generator/generate.c bench/generator/generate.h \
	bench/generator/counts.c bench/generator/counts.h \
	bench/generator/program.c bench/generator/program.h
noinst_PROGRAMS = bench/generate
bench_generate_SOURCES = bench/generator/main.c
bench_generate_LDADD = libgenerator.a $(tools_libraries)

EXTRA_DIST += bench/finish.py bench/programs/many_threads.c

check_PROGRAMS += tests/unit/reduce
TESTS += tests/unit/reduce
tests_unit_reduce_LDADD = libgenerator.a $(LDADD)
