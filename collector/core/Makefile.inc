collector_core_sources = collector/core/call_path.h collector/core/cct.c collector/core/cct.h \
	collector/core/counters.c collector/core/counters.h collector/core/process.c \
	collector/core/process.h collector/core/process_record.c collector/core/process_record.h \
	collector/core/quick_clock.c collector/core/quick_clock.h collector/core/recording.c \
	collector/core/recording.h collector/core/stream.c collector/core/stream.h \
	collector/core/timeline.c collector/core/timeline.h
