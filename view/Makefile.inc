libtools_a_SOURCES += \
	view/activity.c view/activity.h view/amounts.c view/amounts.h view/analysis.c view/analysis.h \
	view/calls.c view/calls.h view/clocks.c view/clocks.h view/columns.c view/columns.h \
	view/findings.c view/findings.h view/headline.c view/job.c view/job.h view/pick.c view/pick.h \
	view/profile.c view/profile.h view/query.c view/query.h view/selection.c view/selection.h \
	view/snapshot.c view/snapshot.h view/table.c view/table.h view/tree.c view/tree.h \
	view/views.c view/views.h view/words.c view/words.h view/write.h view/write_data.c \
	view/write_text.c \
	view/findings/hot_spot.c view/findings/imbalance.c view/findings/off_cpu.c \
	view/findings/waiting.c \
	view/views/about.c view/views/loops.c view/views/mpi.c view/views/ranks.c view/views/source.c \
	view/views/spread.c view/views/summary.c view/views/timeline.c view/views/trees.c
profile_hpc_tools_SOURCES += cli/report.c
