collector_adapters_sources += collector/adapters/openmp/openmp.c \
	collector/adapters/openmp/openmp.h collector/adapters/openmp/wrappers.c
