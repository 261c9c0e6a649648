noinst_LIBRARIES += roofline/libroofline.a
roofline_libroofline_a_SOURCES = roofline/callgrind.c roofline/callgrind.h roofline/counts.c \
	roofline/counts.h roofline/cpus.c roofline/cpus.h roofline/file.c roofline/file.h \
	roofline/kernels.c roofline/kernels.h roofline/node.c roofline/node.h roofline/roofline.c \
	roofline/roofline.h roofline/roofs.c roofline/roofs.h roofline/runs.c roofline/runs.h
