noinst_LIBRARIES += common/files/libfiles.a
common_files_libfiles_a_SOURCES = common/files/atomic_path.c common/files/atomic_path.h \
	common/files/blocks.c common/files/blocks.h common/files/error_glib.c \
	common/files/error_glib.h common/files/interrupt.c common/files/interrupt.h \
	common/files/output.c common/files/output.h common/files/paths.c common/files/paths.h \
	common/files/progress_display.c common/files/progress_display.h common/files/result.c \
	common/files/result.h common/files/zip.c common/files/zip.h
