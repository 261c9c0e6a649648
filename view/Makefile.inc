libtools_a_SOURCES += \
	common/activity.c common/activity.h view/amounts.c view/amounts.h view/analysis.c \
	view/analysis.h view/arrows.c view/arrows.h view/calls.c view/calls.h view/clocks.c \
	view/clocks.h view/columns.c view/columns.h view/counted.c view/counted.h view/depth.c \
	view/depth.h view/findings.c \
	view/findings.h view/headline.c view/job.c view/job.h view/pick.c view/pick.h view/profile.c \
	view/profile.h view/query.c view/query.h view/selection.c view/selection.h view/sieve.c \
	view/sieve.h view/snapshot.c view/snapshot.h view/table.c view/table.h view/tree.c \
	view/tree.h view/views.c view/views.h view/words.c view/words.h view/write.h \
	view/write_data.c view/write_text.c \
	view/findings/counted.c view/findings/hot_spot.c view/findings/imbalance.c \
	view/findings/off_cpu.c view/findings/openmp.c view/findings/waiting.c \
	view/views/about.c view/views/io.c view/views/loops.c view/views/memory.c view/views/mpi.c \
	view/views/mpi_counts.c view/views/ranks.c view/views/roofline.c view/views/source.c \
	view/views/spread.c view/views/summary.c view/views/timeline.c view/views/trees.c
profile_hpc_tools_SOURCES += cli/report.c

# The page, with its script and style inside the executable.
libtools_a_SOURCES += view/embed.c view/embed.h view/page.c view/page.h
viewer_scripts = view/web/dom.js view/web/words.js view/web/answers.js view/web/state.js \
	view/web/formula.js view/web/grid.js view/web/chart.js view/web/tables.js view/web/summary.js view/web/mpi.js \
	view/web/tree.js view/web/flame.js view/web/source.js view/web/spread.js view/web/tree_page.js \
	view/web/raster.js view/web/lanes.js view/web/timeline.js view/web/catalogue.js \
	view/web/roofline.js view/web/bar.js view/web/main.js
view/viewer.js: $(viewer_scripts) view/$(am__dirstamp)
	$(AM_V_GEN)(cd $(srcdir) && cat $(viewer_scripts)) >$@
view/viewer.css: view/web/viewer.css view/$(am__dirstamp)
	$(AM_V_GEN)cat $(srcdir)/view/web/viewer.css >$@
view/page.$(OBJEXT): view/viewer.js view/viewer.css
CLEANFILES += view/viewer.js view/viewer.css
EXTRA_DIST += $(viewer_scripts) view/web/viewer.css view/web/tsconfig.json

libtools_a_SOURCES += view/server/reach.c view/server/reach.h
profile_hpc_tools_SOURCES += cli/view.c
if HAVE_MICROHTTPD
AM_CPPFLAGS += $(MICROHTTPD_CFLAGS)
pkglibexec_PROGRAMS += profile-hpc-viewer
server_sources = view/server/catalogue.c view/server/catalogue.h view/server/http.c \
	view/server/http.h view/server/library.c view/server/library.h
profile_hpc_viewer_SOURCES = cli/viewer.c cli/open.c $(server_sources)
profile_hpc_viewer_LDADD = $(tools_libraries) $(MICROHTTPD_LIBS)
endif

check_PROGRAMS += tests/unit/depth tests/unit/views
TESTS += tests/unit/depth tests/unit/views
EXTRA_DIST += tests/unit/chain.h
tests_unit_views_LDADD = libgenerator.a $(LDADD)
