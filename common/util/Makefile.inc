noinst_LIBRARIES += common/util/libutil.a
common_util_libutil_a_SOURCES = common/util/atomic_file.c common/util/atomic_file.h \
	common/util/binary_id.c common/util/binary_id.h common/util/bytes.c common/util/bytes.h \
	common/util/clock.h common/util/error.c common/util/error.h common/util/hash.h \
	common/util/install.c common/util/install.h common/util/mapping.c common/util/mapping.h \
	common/util/message.c common/util/message.h common/util/procfs.c common/util/procfs.h \
	common/util/program_file.c common/util/program_file.h common/util/progress.c \
	common/util/progress.h common/util/rangeset.c common/util/rangeset.h common/util/readers.c \
	common/util/readers.h common/util/secret_names.c common/util/secret_names.h \
	common/util/secrets.c common/util/secrets.h common/util/system.c common/util/system.h \
	common/util/text.c common/util/text.h
