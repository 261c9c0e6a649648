noinst_LIBRARIES += view/analysis/libanalysis.a
view_analysis_libanalysis_a_SOURCES = view/analysis/analysis.c view/analysis/analysis.h \
	view/analysis/headline.c view/analysis/job.c view/analysis/job.h \
	view/analysis/oversubscription.c view/analysis/oversubscription.h
