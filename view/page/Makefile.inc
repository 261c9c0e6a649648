noinst_LIBRARIES += view/page/libpage.a
view_page_libpage_a_SOURCES = view/page/embed.c view/page/embed.h view/page/page.c \
	view/page/page.h view/page/snapshot.c view/page/snapshot.h

# The page's script and style lie inside the executable.
viewer_scripts = view/web/dom.js view/web/words.js view/web/answers.js view/web/state.js \
	view/web/formula.js view/web/grid.js view/web/chart.js view/web/tables.js view/web/summary.js view/web/mpi.js \
	view/web/tree.js view/web/flame.js view/web/source.js view/web/spread.js view/web/tree_page.js \
	view/web/raster.js view/web/lanes.js view/web/timeline.js view/web/catalogue.js \
	view/web/roofline.js view/web/bar.js view/web/main.js
view/viewer.js: $(viewer_scripts) view/page/$(am__dirstamp)
	$(AM_V_GEN)(cd $(srcdir) && cat $(viewer_scripts)) >$@
view/viewer.css: view/web/viewer.css view/page/$(am__dirstamp)
	$(AM_V_GEN)cat $(srcdir)/view/web/viewer.css >$@
view/page/page.$(OBJEXT): view/viewer.js view/viewer.css
CLEANFILES += view/viewer.js view/viewer.css
EXTRA_DIST += $(viewer_scripts) view/web/viewer.css view/web/tsconfig.json
