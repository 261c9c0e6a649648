noinst_LIBRARIES += prof/libprof.a
prof_libprof_a_SOURCES = prof/aggregate.c prof/aggregate.h prof/frames.h \
	prof/inputs.c prof/inputs.h prof/manifest.c prof/manifest.h prof/merge.c prof/merge.h \
	prof/rank_table.c prof/rank_table.h prof/reduce.c prof/reduce.h prof/running_stats.h \
	prof/sampled.c prof/sampled.h prof/slots.c prof/slots.h prof/sources.c prof/sources.h \
	prof/statistics.c prof/statistics.h prof/store.c prof/store.h \
	prof/sums.c prof/sums.h prof/unify.c prof/unify.h \
	prof/workers.c prof/workers.h
