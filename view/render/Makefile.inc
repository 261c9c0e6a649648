noinst_LIBRARIES += view/render/librender.a
view_render_librender_a_SOURCES = view/render/csv_json.c view/render/number_format.c \
	view/render/number_format.h view/render/render.h view/render/table.c view/render/table.h \
	view/render/text.c
