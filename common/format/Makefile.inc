noinst_LIBRARIES += common/format/libformat.a
common_format_libformat_a_SOURCES = common/format/arena.c common/format/arena.h \
	common/format/blockfile.c common/format/blockfile.h common/format/blockfile_codec.c \
	common/format/blockfile_format.h common/format/blockfile_writer.c common/format/layout.h \
	common/format/nodefile.c common/format/nodefile.h common/format/nodefile_columns.c \
	common/format/nodefile_counts.c common/format/nodefile_format.h common/format/nodefile_tables.c \
	common/format/nodefile_timed.c common/format/nodefile_writer.c common/format/nodefile_writer.h common/format/roofline.h
