libbase_a_SOURCES += common/binary_id.c common/binary_id.h
