collector_sampling_sources = collector/sampling/callpath_cache.c \
	collector/sampling/callpath_cache.h collector/sampling/eintr_hold.c \
	collector/sampling/eintr_hold.h collector/sampling/event_source.c \
	collector/sampling/event_source.h collector/sampling/flush.c collector/sampling/flush.h \
	collector/sampling/path_hook.c collector/sampling/path_hook.h collector/sampling/sample.c \
	collector/sampling/sample.h collector/sampling/sampling_signal.c \
	collector/sampling/sampling_signal.h collector/sampling/short_threads.c \
	collector/sampling/short_threads.h collector/sampling/sigio.c collector/sampling/sigio.h \
	collector/sampling/signal_stack.c collector/sampling/signal_stack.h collector/sampling/perf_ring.c collector/sampling/perf_ring.h \
	collector/sampling/source_state.h collector/sampling/thread.c \
	collector/sampling/thread.h
