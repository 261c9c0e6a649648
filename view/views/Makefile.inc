noinst_LIBRARIES += view/views/libviews.a
view_views_libviews_a_SOURCES = view/views/about.c view/views/arrows.c view/views/arrows.h \
	view/views/io.c view/views/loops.c view/views/memory.c view/views/mpi.c view/views/mpi_counts.c \
	view/views/ranks.c view/views/registry.c view/views/registry.h view/views/roofline.c \
	view/views/source.c view/views/spread.c view/views/summary.c view/views/timeline.c \
	view/views/trees.c
