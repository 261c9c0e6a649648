noinst_LIBRARIES += view/server/libserver.a
view_server_libserver_a_SOURCES = view/server/browser.c view/server/browser.h \
	view/server/secret.c view/server/secret.h view/server/socket.c view/server/socket.h \
	view/server/ssh.c view/server/ssh.h

if HAVE_MICROHTTPD
AM_CPPFLAGS += $(MICROHTTPD_CFLAGS)
view_server_libserver_a_SOURCES += view/server/catalogue.c view/server/catalogue.h \
	view/server/http.c view/server/http.h view/server/result_cache.c view/server/result_cache.h \
	view/server/upload.c view/server/upload.h
endif
