libbase_a_SOURCES += common/blockfile.c common/blockfile.h common/blockfile_codec.c \
	common/blockfile_format.h common/blockfile_writer.c \
	common/mapping.c common/mapping.h common/readers.c common/readers.h \
	common/secret_names.c common/secret_names.h common/secrets.c common/secrets.h \
	common/nodefile.c common/nodefile.h common/nodefile_columns.c common/nodefile_counts.c \
	common/nodefile_format.h \
	common/nodefile_tables.c common/nodefile_writer.c common/nodefile_writer.h
libtools_a_SOURCES += common/database_walk.c common/database_walk.h common/output.c common/output.h \
	common/climb.h common/result.c common/result.h common/zip.c common/zip.h

check_PROGRAMS += tests/unit/blockfile tests/unit/nodefile tests/unit/result
TESTS += tests/unit/blockfile tests/unit/nodefile tests/unit/result
check_PROGRAMS += tests/unit/mapping tests/unit/readers tests/unit/secrets
TESTS += tests/unit/mapping tests/unit/readers tests/unit/secrets
EXTRA_DIST += tests/unit/scratch.h
