noinst_LIBRARIES += common/files/libfiles.a
common_files_libfiles_a_SOURCES = common/files/blocks.c common/files/blocks.h \
	common/files/error_glib.c common/files/error_glib.h common/files/interrupt.c \
	common/files/interrupt.h common/files/output.c common/files/output.h common/files/paths.c \
	common/files/paths.h common/files/result.c common/files/result.h common/files/temporary.c \
	common/files/temporary.h common/files/zip.c common/files/zip.h
