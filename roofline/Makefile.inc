libtools_a_SOURCES += common/roofline.h roofline/callgrind.c roofline/callgrind.h \
	roofline/counts.c roofline/counts.h roofline/cpus.c \
	roofline/cpus.h roofline/file.c roofline/file.h roofline/kernels.c roofline/kernels.h \
	roofline/node.c roofline/node.h roofline/roofline.c roofline/roofline.h roofline/roofs.c \
	roofline/roofs.h roofline/runs.c roofline/runs.h
profile_hpc_tools_SOURCES += cli/roofline.c

check_PROGRAMS += tests/unit/cpus
TESTS += tests/unit/cpus
