noinst_LIBRARIES += view/server/libserver.a
view_server_libserver_a_SOURCES = view/server/connect.c view/server/connect.h

if HAVE_MICROHTTPD
AM_CPPFLAGS += $(MICROHTTPD_CFLAGS)
view_server_libserver_a_SOURCES += view/server/catalogue.c view/server/catalogue.h view/server/http.c \
	view/server/http.h view/server/result_cache.c view/server/result_cache.h
endif
