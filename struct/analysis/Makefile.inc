noinst_LIBRARIES += struct/analysis/libanalysis.a
struct_analysis_libanalysis_a_SOURCES = struct/analysis/analyse.c struct/analysis/function.c \
	struct/analysis/function.h struct/analysis/source_loops.c struct/analysis/source_loops.h
