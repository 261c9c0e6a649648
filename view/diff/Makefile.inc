noinst_LIBRARIES += view/diff/libdiff.a
view_diff_libdiff_a_SOURCES = view/diff/comparison.c view/diff/comparison.h view/diff/diff.h \
	view/diff/merge.c view/diff/merge.h view/diff/page.c view/diff/rows.c view/diff/summary.c
