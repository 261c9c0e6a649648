noinst_LIBRARIES += exchange/common/libcommon.a
exchange_common_libcommon_a_SOURCES = exchange/common/buckets.c exchange/common/buckets.h \
	exchange/common/export.h exchange/common/formats.h exchange/common/stacks.c \
	exchange/common/stacks.h exchange/common/walk.c exchange/common/walk.h
