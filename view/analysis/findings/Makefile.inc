noinst_LIBRARIES += view/analysis/findings/libfindings.a
view_analysis_findings_libfindings_a_SOURCES = view/analysis/findings/findings.c \
	view/analysis/findings/findings.h view/analysis/findings/counted.c \
	view/analysis/findings/hot_spot.c view/analysis/findings/imbalance.c \
	view/analysis/findings/off_cpu.c view/analysis/findings/openmp.c \
	view/analysis/findings/waiting.c
